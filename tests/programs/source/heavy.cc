/* Much of the standard library, for the sake of its DWARF. UNIT makes each copy's names its own. */
#include <functional>
#include <map>
#include <memory>
#include <regex>
#include <string>
#include <unordered_map>
#include <vector>

namespace UNIT
{
struct Record {
	std::string name;
	std::vector<long> values;
};

long summarise(const std::string &pattern, const std::vector<Record> &records)
{
	std::unordered_map<std::string, std::shared_ptr<Record>> by_name;
	std::map<long, std::function<long()>> by_value;
	std::regex wanted(pattern);

	for (const Record &record : records) {
		if (!std::regex_search(record.name, wanted))
			continue;
		by_name[record.name] = std::make_shared<Record>(record);
		by_value[record.values.at(0)] = [&record] { return record.values.back(); };
	}
	return by_value.begin()->second() + static_cast<long>(by_name.size());
}
} // namespace UNIT
