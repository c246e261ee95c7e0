// Names addresses of a running process: whereis PID ADDRESS...
#include <iostream>
#include <memory>
#include <nsprobe.h>
#include <stdexcept>
#include <string>

static void check(nsprobe_error *error)
{
	std::unique_ptr<nsprobe_error, void (*)(nsprobe_error *)> owned(error, nsprobe_error_free);

	if (error)
		throw std::runtime_error(nsprobe_error_message(error));
}

static void name_addresses(const char *pid, char **addresses)
{
	nsprobe_target_options options{};
	nsprobe_target *opened;

	options.size = sizeof(options);
	options.pid = std::stoll(pid);
	check(nsprobe_target_open(&options, &opened));

	std::unique_ptr<nsprobe_target, void (*)(nsprobe_target *)> target(opened,
									   nsprobe_target_close);

	for (; *addresses; addresses++) {
		const nsprobe_symbol *symbol;

		check(nsprobe_symbolize(target.get(), std::stoull(*addresses, nullptr, 16),
					&symbol));
		if (symbol->function)
			std::cout << symbol->function << '+' << symbol->offset << '\n';
		else
			std::cout << "unknown\n";
	}
}

int main(int argc, char **argv)
{
	try {
		if (argc < 3)
			throw std::runtime_error("usage: whereis PID ADDRESS...");
		name_addresses(argv[1], argv + 2);
		return 0;
	} catch (const std::exception &error) {
		std::cerr << error.what() << '\n';
		return 1;
	}
}
