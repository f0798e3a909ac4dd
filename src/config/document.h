#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace gangway::config {

// A piece of YAML. Scalars stay text, so the key decides what 12:00:00 or `no` means.
struct Value {
  enum class Kind : std::uint8_t { Nothing, Text, List, Map };
  struct Entry {
    std::shared_ptr<const Value> key;
    std::shared_ptr<const Value> value;
  };

  Kind kind = Kind::Nothing;
  int line = 1;
  std::string text;
  std::vector<std::shared_ptr<const Value>> items;
  // In the order written, with `<<` merged in. Keys are text and differ.
  std::vector<Entry> entries;

  // "'4x'", "a list"...
  [[nodiscard]] std::string described() const;
  // The value of a key; null if it has none.
  [[nodiscard]] const Value* find(std::string_view key) const;
};

// The error's place is the line alone; the caller puts the file's name before it.
tl::unexpected<Error> fail_at(int line, std::string problem, std::string fix);

Result<std::shared_ptr<const Value>> parse_document(std::string_view text);

}  // namespace gangway::config
