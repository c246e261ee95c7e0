// Calls a wide range of the C and C++ libraries. Unoptimised, it leaves their code in them.
#include <arpa/inet.h>
#include <cstring>
#include <cwchar>
#include <fnmatch.h>
#include <fstream>
#include <glob.h>
#include <iomanip>
#include <iostream>
#include <pwd.h>
#include <regex.h>
#include <sstream>
#include <unistd.h>

template <typename letter> static size_t use_streams()
{
	std::basic_stringstream<letter> stream;
	std::basic_string<letter> text(9, 'a'), word;
	const std::tm day = {};
	long whole = 0;
	double fraction = 0;

	stream.imbue(std::locale("C.UTF-8"));
	stream << std::setw(8) << std::hex << 255 << ' ' << 2.5 << ' ' << true << ' ' << 7ULL << ' '
	       << 1.5L << ' ' << text << std::put_money(120.0L) << std::endl;
	stream << std::put_time(&day, std::basic_string<letter>({ '%', 'c' }).c_str());
	stream >> whole >> fraction >> word;
	stream.unget().seekg(0).ignore(2).peek();
	std::getline(stream, word);
	text.append(word).insert(2, word).replace(1, 3, 40, 'b').erase(4, 2).push_back('c');
	text.resize(70, 'd');
	text.shrink_to_fit();
	text.swap(word);
	text.assign(word, 3, 9);

	std::basic_fstream<letter> file("scratch", std::ios::in | std::ios::out | std::ios::trunc);

	file << text << std::flush;
	file.seekg(0) >> text;
	try {
		text.at(1000) = 'e';
	} catch (const std::out_of_range &error) {
		whole += static_cast<long>(strlen(error.what()));
	}
	return whole + word.find(text) + word.rfind('b') + word.find_first_of(text) +
	       word.find_last_not_of(text) + word.substr(2).compare(text);
}

static size_t use_libc()
{
	char text[64] = "one,two";
	wchar_t wide[64];
	const time_t moment = 86400;
	regex_t pattern;
	glob_t files;
	size_t sum = mbstowcs(wide, text, 64);

	sum += wcslen(wide) + wcstol(wide, nullptr, 36) + strspn(text, "no") +
	       strverscmp(text, "one");
	sum += regcomp(&pattern, "^(o|t)[a-z]+,", REG_EXTENDED);
	sum += regexec(&pattern, text, 0, nullptr, 0) + fnmatch("o*", text, 0);
	regfree(&pattern);
	sum += glob("scr*", 0, nullptr, &files);
	globfree(&files);
	sum += strftime(text, sizeof(text), "%c", localtime(&moment)) + inet_addr("10.1.2.3");
	srand48(1);
	return sum + lrand48() + (getpwuid(0) != nullptr) + sysconf(_SC_PAGESIZE) +
	       unlink("scratch");
}

int main()
try {
	std::cout << use_streams<char>() + use_streams<wchar_t>() << ' ';
	std::cout << use_libc() << std::endl;
	return 0;
} catch (const std::exception &) {
	return 1;
}
