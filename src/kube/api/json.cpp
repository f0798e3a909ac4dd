#include "kube/api/json.h"

#include <boost/json.hpp>

#include "base/limits.h"
#include "base/text.h"

namespace gangway::kube {

namespace json = boost::json;

JsonView JsonView::operator[](std::string_view key) const {
  return JsonView{is_object() ? value_->get_object().if_contains(key) : nullptr};
}

JsonView JsonView::at(std::string_view path) const {
  JsonView part = *this;
  for (const std::string_view key : split(path, '.')) part = part[key];
  return part;
}

JsonView::operator bool() const { return value_ != nullptr && !value_->is_null(); }
bool JsonView::is_text() const { return value_ != nullptr && value_->is_string(); }
bool JsonView::is_object() const { return value_ != nullptr && value_->is_object(); }
bool JsonView::is_list() const { return value_ != nullptr && value_->is_array(); }
bool JsonView::is_true() const { return value_ != nullptr && value_->is_bool() && value_->get_bool(); }

std::string_view JsonView::text(std::string_view otherwise) const {
  return is_text() ? std::string_view{value_->get_string()} : otherwise;
}

std::optional<std::int64_t> JsonView::integer() const {
  return value_ != nullptr && value_->is_int64() ? std::optional{value_->get_int64()} : std::nullopt;
}

std::vector<JsonView> JsonView::items() const {
  std::vector<JsonView> items;
  if (!is_list()) return items;
  items.reserve(value_->get_array().size());
  for (const json::value& item : value_->get_array()) items.emplace_back(&item);
  return items;
}

std::vector<std::pair<std::string_view, JsonView>> JsonView::members() const {
  std::vector<std::pair<std::string_view, JsonView>> members;
  if (!is_object()) return members;
  members.reserve(value_->get_object().size());
  for (const auto& member : value_->get_object()) members.emplace_back(member.key(), &member.value());
  return members;
}

std::vector<std::string> JsonView::strings() const {
  std::vector<std::string> strings;
  for (const JsonView item : items()) {
    if (item.is_text()) strings.push_back(item.string());
  }
  return strings;
}

Labels JsonView::labels() const {
  Labels labels;
  for (const auto& [key, value] : members()) {
    if (value.is_text()) labels.emplace(key, value.text());
  }
  return labels;
}

std::string JsonView::serialize() const { return value_ == nullptr ? "null" : json::serialize(*value_); }

bool JsonView::operator==(const JsonView& other) const {
  return *this && other ? *value_ == *other.value_ : !*this && !other;
}

Json::Json() = default;
// A copy must not keep the arena of a parsed document alive.
Json::Json(JsonView copied)
    : value_{copied ? std::make_unique<json::value>(*copied.value_, json::storage_ptr{}) : nullptr} {}
Json::Json(bool flag) : value_{std::make_unique<json::value>(flag)} {}
Json::Json(std::int64_t number) : value_{std::make_unique<json::value>(number)} {}
Json::Json(std::string_view text) : value_{std::make_unique<json::value>(json::string_view{text})} {}
Json::Json(const Json& other) : Json{other.view()} {}
Json::Json(Json&& other) noexcept = default;
Json::~Json() = default;

Json::Json(const Labels& labels) : Json{object()} {
  for (const auto& [key, value] : labels) value_->get_object()[key] = value;
}

Json& Json::operator=(Json other) noexcept {
  value_ = std::move(other.value_);
  return *this;
}

Json Json::object(std::initializer_list<std::pair<std::string_view, Json>> members) {
  Json made;
  made.reach({}).emplace_object();
  for (const auto& [key, value] : members) made.set({key}, value);
  return made;
}

Json Json::list(std::initializer_list<Json> items) {
  Json made;
  made.reach({}).emplace_array();
  for (const Json& item : items) made.append({}, item);
  return made;
}

Result<Json> Json::parse(std::string_view text) {
  json::error_code failure;
  json::parse_options options;
  // An object's managedFields nest as deep again as its fields.
  options.max_depth = 4 * kMaxNesting;
  Json made;
  made.value_ = std::make_unique<json::value>(json::parse(
      text, failure, json::make_shared_resource<json::monotonic_resource>(2 * text.size()), options));
  if (failure == json::error::too_deep)
    return fail(Fault::Invalid,
                "its values are nested more than " + std::to_string(options.max_depth) + " deep");
  if (failure) return fail(Fault::Invalid, "it is not JSON: " + failure.message());
  return made;
}

json::value& Json::reach(std::initializer_list<std::string_view> path) {
  if (!value_) value_ = std::make_unique<json::value>();
  json::value* part = value_.get();
  for (const std::string_view key : path)
    part = &(part->is_object() ? part->get_object() : part->emplace_object())[key];
  return *part;
}

void Json::set(std::initializer_list<std::string_view> path, Json value) {
  reach(path) = std::move(value.reach({}));
}

void Json::append(std::initializer_list<std::string_view> path, Json item) {
  json::value& place = reach(path);
  (place.is_array() ? place.get_array() : place.emplace_array()).push_back(std::move(item.reach({})));
}

void Json::erase(std::initializer_list<std::string_view> path) {
  json::value* part = value_.get();
  for (const std::string_view& key : path) {
    if (part == nullptr || !part->is_object()) return;
    if (&key == path.end() - 1) part->get_object().erase(key);
    part = part->get_object().if_contains(key);
  }
}

}  // namespace gangway::kube
