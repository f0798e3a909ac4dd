#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "base/time_zone.h"
#include "config/document.h"
#include "config/values.h"

// Reads a piece of the file by a table of its keys.
namespace gangway::config {

// What all the keys of one file share.
struct Reading {
  const TimeZone& zone;
  // So that many lists cannot add up to all the memory.
  std::size_t hosts_left = 0;
};

// A key's value as it is being read.
struct Setting {
  using Kind = Value::Kind;

  const Value& key;
  const Value& value;
  Reading& reading;

  // An empty value has no line of its own.
  [[nodiscard]] tl::unexpected<Error> refuse(std::string_view problem, std::string fix) const {
    return fail_at(value.kind == Kind::Nothing ? key.line : value.line,
                   fmt::format("{}: {}", key.text, problem), std::move(fix));
  }
  [[nodiscard]] Setting with(const Value& part) const { return {key, part, reading}; }

  template <class Target, class Parse>
  Result<> read(Target& target, const Parse& parse) const {
    if (value.kind != Kind::Text) {
      return refuse(fmt::format("found {} where one value belongs", value.described()),
                    fmt::format("write '{}: VALUE' on one line, or leave the key out", key.text));
    }
    auto parsed = parse(trim(value.text));
    if (!parsed) return refuse(parsed.error().problem, parsed.error().fix);
    target = std::move(*parsed);
    return {};
  }

  // One text or a list of them, each of which `parse` turns into names.
  template <class Parse>
  Result<> read_names(Names& names, const Parse& parse) const {
    const auto append = [&](const Value& item) {
      Names more;
      return with(item).read(more, parse).map([&] { names.insert(names.end(), more.begin(), more.end()); });
    };
    if (value.kind == Kind::Nothing) return {};
    if (value.kind != Kind::List) return append(value);
    for (const auto& item : value.items) {
      if (auto appended = append(*item); !appended) return appended;
    }
    return {};
  }
};

template <class Target>
struct Key {
  std::string_view name;
  Result<> (*read)(const Setting&, Target&);
};
template <class Target>
using Keys = std::span<const Key<Target>>;

// The row of a key whose value is one text, and of one whose value is a list of words.
template <auto kMember, auto kParse>
inline constexpr auto kScalar =
    [](const Setting& setting, auto& target) { return setting.read(target.*kMember, kParse); };
template <auto kMember, auto kParse>
inline constexpr auto kWords =
    [](const Setting& setting, auto& target) { return setting.read_names(target.*kMember, kParse); };
// The row of a key with a reader of its own.
template <auto kMember, auto kRead>
inline constexpr auto kPart =
    [](const Setting& setting, auto& target) { return kRead(setting, target.*kMember); };

// Sorted, and never none.
Result<> read_hosts(const Setting& setting, Names& hosts);
// The same, but ALL gives none.
Result<> read_hosts_or_all(const Setting& setting, Names& hosts);

template <class Target>
Result<> read_keys(const Value& map, Keys<Target> keys, Target& target, Reading& reading) {
  if (map.kind == Value::Kind::Nothing) return {};
  if (map.kind != Value::Kind::Map) {
    return fail_at(map.line, fmt::format("found {} where keys and values belong", map.described()),
                   fmt::format("write lines like '{}: VALUE', with a space after the colon", keys[0].name));
  }
  for (const auto& [key, value] : map.entries) {
    const auto row = std::ranges::find(keys, key->text, &Key<Target>::name);
    if (row == keys.end()) {
      std::vector<std::string_view> names(keys.size());
      std::ranges::transform(keys, names.begin(), &Key<Target>::name);
      return fail_at(key->line, fmt::format("{} is not a key here", key->described()),
                     suggest(key->text, names));
    }
    if (auto read = row->read({*key, *value, reading}, target); !read) return read;
  }
  return {};
}

// A list of maps, each of which must have the first key. `finish` sees each entry once it is read.
template <class Entry>
Result<> read_entries(const Setting& setting, Keys<Entry> keys, std::vector<Entry>& entries,
                      Result<> (*finish)(Entry&, const Value&) = nullptr) {
  if (setting.value.kind != Value::Kind::List && setting.value.kind != Value::Kind::Nothing) {
    return setting.refuse(fmt::format("found {} where a list belongs", setting.value.described()),
                          fmt::format("start each entry with '- {}: '", keys[0].name));
  }
  for (const auto& item : setting.value.items) {
    Entry& entry = entries.emplace_back();
    if (auto read = read_keys(*item, keys, entry, setting.reading); !read) return read;
    if (item->find(keys[0].name) == nullptr) {
      return setting.with(*item).refuse(fmt::format("this entry has no {}", keys[0].name),
                                        fmt::format("add '{}: ...'", keys[0].name));
    }
    if (auto finished = finish != nullptr ? finish(entry, *item) : Result<>{}; !finished)
      return setting.with(*item).refuse(finished.error().problem, finished.error().fix);
  }
  return {};
}

template <class Target>
void add_paths(Names& paths, std::string_view prefix, Keys<Target> keys) {
  for (const Key<Target>& key : keys) paths.push_back(fmt::format("{}{}", prefix, key.name));
}

}  // namespace gangway::config
