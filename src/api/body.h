#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace gangway::api {

// A request's JSON. Numbers are kept as text, since the commands' own parsers read them.
struct Value {
  enum class Kind : std::uint8_t { Null, Switch, Text, List, Object };

  Kind kind = Kind::Null;
  // Its key, in an object.
  std::string key;
  std::string text;
  std::vector<Value> parts;

  // Null also for a JSON null.
  [[nodiscard]] const Value* find(std::string_view name) const;
  // As an option's value: a list's are joined with commas.
  [[nodiscard]] Result<std::string> flat() const;
};

// An object; nothing at all is an empty one.
Result<Value> parse_body(std::string_view bytes);

}  // namespace gangway::api
