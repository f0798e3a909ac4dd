#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"

namespace boost::json {
class value;
}

// Boost.JSON stays behind these two, because each file that includes it is slow to compile.
namespace gangway::kube {

using Labels = std::map<std::string, std::string, std::less<>>;

// A part of a document, good for as long as that is. What is missing or of another type reads as null, empty
// or the given default, so a path needs no checks on the way.
class JsonView {
 public:
  JsonView() = default;
  explicit JsonView(const boost::json::value* value) : value_{value} {}

  JsonView operator[](std::string_view key) const;
  // Keys with dots between them.
  [[nodiscard]] JsonView at(std::string_view path) const;

  // It is there, and not null.
  explicit operator bool() const;
  [[nodiscard]] bool is_text() const;
  [[nodiscard]] bool is_object() const;
  [[nodiscard]] bool is_list() const;

  [[nodiscard]] std::string_view text(std::string_view otherwise = {}) const;
  [[nodiscard]] std::string string(std::string_view otherwise = {}) const {
    return std::string{text(otherwise)};
  }
  // Only if it is a whole number.
  [[nodiscard]] std::optional<std::int64_t> integer() const;
  [[nodiscard]] bool is_true() const;
  [[nodiscard]] std::vector<JsonView> items() const;
  [[nodiscard]] std::vector<std::pair<std::string_view, JsonView>> members() const;
  // Of a list, and of an object; others than texts are left out.
  [[nodiscard]] std::vector<std::string> strings() const;
  [[nodiscard]] Labels labels() const;

  [[nodiscard]] std::string serialize() const;
  bool operator==(const JsonView& other) const;

 private:
  friend class Json;
  const boost::json::value* value_ = nullptr;
};

// A document. `Json::object({{"spec", Json::object({{"suspend", false}})}})` makes one.
class Json {
 public:
  // NOLINTBEGIN(*-explicit-*)
  Json();
  Json(JsonView copied);
  Json(bool flag);
  Json(std::int64_t number);
  Json(int number) : Json{std::int64_t{number}} {}
  Json(std::uint32_t number) : Json{std::int64_t{number}} {}
  Json(std::string_view text);
  Json(const std::string& text) : Json{std::string_view{text}} {}
  Json(const char* text) : Json{std::string_view{text}} {}
  Json(const Labels& labels);
  // NOLINTEND(*-explicit-*)
  Json(const Json& other);
  Json(Json&& other) noexcept;
  Json& operator=(Json other) noexcept;
  ~Json();

  static Json object(std::initializer_list<std::pair<std::string_view, Json>> members = {});
  static Json list(std::initializer_list<Json> items = {});
  static Result<Json> parse(std::string_view text);

  [[nodiscard]] JsonView view() const { return JsonView{value_.get()}; }
  JsonView operator[](std::string_view key) const { return view()[key]; }
  [[nodiscard]] std::string serialize() const { return view().serialize(); }

  // Each makes the objects, or the list, that the path lacks.
  void set(std::initializer_list<std::string_view> path, Json value);
  void append(std::initializer_list<std::string_view> path, Json item);
  void erase(std::initializer_list<std::string_view> path);

 private:
  boost::json::value& reach(std::initializer_list<std::string_view> path);

  // Empty is null.
  std::unique_ptr<boost::json::value> value_;
};

}  // namespace gangway::kube
