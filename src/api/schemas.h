#pragma once

#include <span>
#include <string_view>

namespace gangway::api {

// An object in an answer. Its members are NAME:TYPE with blanks between, and are always there unless the name
// ends in '?'. A type is string, integer, number, boolean, object, time, scalar (a string or a number), a
// schema's name, or [TYPE] for a list; with '?' after it, it may be null.
struct Schema {
  std::string_view name;
  std::string_view members;
  std::string_view description;
};

std::span<const Schema> schemas();

}  // namespace gangway::api
