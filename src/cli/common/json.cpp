#include "cli/common/json.h"

#include <fmt/core.h>

#include <boost/json/serialize.hpp>
#include <boost/nowide/utf/convert.hpp>
#include <cassert>
#include <cmath>

namespace gangway::cli {

Json::Json(std::string_view text) {
  const std::string valid = boost::nowide::utf::convert_string<char>(text.data(), text.data() + text.size());
  text_ = boost::json::serialize(boost::json::string_view{valid});
}

Json::Json(double number) {
  if (std::isfinite(number)) text_ = fmt::format("{}", number);
}

Json Json::array() {
  Json array;
  array.text_ = "[]";
  return array;
}

Json Json::object(std::initializer_list<std::pair<std::string_view, Json>> members) {
  Json object;
  object.text_ = "{}";
  for (const auto& [key, value] : members) object.set(key, value);
  return object;
}

Json& Json::push(const Json& element) {
  assert(text_.back() == ']');
  append_inside({}, element);
  return *this;
}

Json& Json::set(std::string_view key, const Json& value) {
  assert(text_.back() == '}');
  append_inside(Json(key).text_ + ':', value);
  return *this;
}

void Json::append_inside(std::string_view prefix, const Json& value) {
  const char bracket = text_.back();
  text_.pop_back();
  if (text_.size() > 1) text_ += ',';
  text_.append(prefix).append(value.text_) += bracket;
}

}  // namespace gangway::cli
