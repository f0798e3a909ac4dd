// The keys that count resources.

#include <array>

#include "config/sections.h"

namespace gangway::config {
namespace {

// A map whose keys are resources. `parse` makes an item from a resource and its value.
template <class Item, class Parse>
Result<> read_by_resource(const Setting& setting, std::vector<Item>& items, std::string_view example,
                          const Parse& parse) {
  if (setting.value.kind != Value::Kind::Map) {
    return setting.refuse(fmt::format("found {} where resources belong", setting.value.described()),
                          fmt::format("write it like '{}: {}'", setting.key.text, example));
  }
  items.clear();
  for (const auto& [key, value] : setting.value.entries) {
    const Result<std::string> resource = parse_resource(key->text);
    if (!resource) return fail_at(key->line, resource.error().problem, resource.error().fix);
    if (std::ranges::count(items, *resource, &Item::resource) > 0)
      return fail_at(key->line, fmt::format("'{}' is given twice", *resource), "keep one");
    const auto parse_value = [&](std::string_view text) { return parse(*resource, text); };
    if (auto read = Setting{*key, *value, setting.reading}.read(items.emplace_back(), parse_value); !read)
      return read;
  }
  return {};
}

Result<Rate> parse_rate(const std::string& resource, std::string_view text) {
  return parse_thousandths(text, 1'000'000).map([&](std::int64_t rate) { return Rate{resource, rate}; });
}

constexpr auto kLimitKeys = std::to_array<Key<Limits>>({
    {"running_jobs", kScalar<&Limits::running_jobs, parse_job_limit>},
    {"waiting_jobs", kScalar<&Limits::waiting_jobs, parse_job_limit>},
    {"unfinished_jobs", kScalar<&Limits::unfinished_jobs, parse_job_limit>},
    {"at_once", kPart<&Limits::at_once, read_amounts>},
    {"widest_job", kPart<&Limits::widest_job, read_amounts>},
    {"longest_job", kScalar<&Limits::longest_job, parse_longest_job>},
});

constexpr auto kPoolKeys = std::to_array<Key<PoolCount>>({
    {"name", kScalar<&PoolCount::name, parse_name>},
    {"count", kScalar<&PoolCount::count, parse_whole_number>},
});

Result<> finish_pool(PoolCount& pool, const Value& entry) {
  if (entry.find("count") != nullptr) return {};
  return fail(Fault::Invalid, fmt::format("'{}' has no count", pool.name), "add 'count: 10'");
}

}  // namespace

Result<> read_amounts(const Setting& setting, Amounts& amounts) {
  if (setting.value.text.find('=') != std::string::npos) return setting.read(amounts, parse_amounts);
  return read_by_resource(setting, amounts, "{cpus: 64, memory: 1T, gpu: 4}", parse_amount);
}

Result<> read_rates(const Setting& setting, std::vector<Rate>& rates) {
  return read_by_resource(setting, rates, "{cpus: 1, memory: 0.25, gpu: 10}", parse_rate);
}

Result<> read_limits(const Setting& setting, Limits& limits) {
  for (const auto& [key, value] : setting.value.entries) {
    if (!is_built_in_resource(key->text)) continue;
    return fail_at(key->line, fmt::format("{} does not say what it limits", key->described()),
                   "put it under at_once for all jobs together, or under widest_job for one job");
  }
  return read_keys<Limits>(setting.value, kLimitKeys, limits, setting.reading);
}

Result<> read_pools(const Setting& setting, std::vector<PoolCount>& pools) {
  return read_entries<PoolCount>(setting, kPoolKeys, pools, finish_pool);
}

void add_limit_paths(Names& paths) {
  add_paths<Limits>(paths, "", kLimitKeys);
  add_paths<PoolCount>(paths, "pools[].", kPoolKeys);
}

}  // namespace gangway::config
