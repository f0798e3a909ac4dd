#pragma once

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace gangway::cli {

// A JSON value, built by appending and never read back. It is always valid UTF-8: a byte of a string that is
// not becomes U+FFFD.
//
//   Json::object({{"id", "12"}, {"cpus", 4}, {"nodes", names}}).set("held", true).text()
class Json {
 public:
  // NOLINTBEGIN(*-explicit-*): values are written as themselves
  Json() = default;
  Json(std::nullptr_t) {}
  Json(std::string_view text);
  Json(const std::string& text) : Json(std::string_view{text}) {}
  Json(const char* text) : Json(std::string_view{text}) {}
  // Null unless finite.
  Json(double number);
  template <std::integral Number>
  Json(Number number) {
    if constexpr (std::same_as<Number, bool>) {
      text_ = number ? "true" : "false";
    } else {
      text_ = std::to_string(number);
    }
  }
  // Null if empty.
  template <class T>
  Json(const std::optional<T>& value) : Json(value ? Json(*value) : Json()) {}
  template <class T>
  Json(const std::vector<T>& elements) : text_{"[]"} {
    for (const T& element : elements) push(element);
  }
  // NOLINTEND(*-explicit-*)

  static Json array();
  static Json object(std::initializer_list<std::pair<std::string_view, Json>> members = {});

  // Of an array.
  Json& push(const Json& element);
  // Of an object that does not have the key yet.
  Json& set(std::string_view key, const Json& value);

  // On one line, with no line end.
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  void append_inside(std::string_view prefix, const Json& value);

  std::string text_ = "null";
};

}  // namespace gangway::cli
