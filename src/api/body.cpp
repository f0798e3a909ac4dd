#include "api/body.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/json/monotonic_resource.hpp>
#include <boost/json/parser.hpp>

#include "base/limits.h"
#include "base/text.h"
#include "base/utf8.h"

namespace gangway::api {
namespace {

namespace json = boost::json;

constexpr std::size_t kMostValues = 2'000'000;

// NOLINTNEXTLINE(misc-no-recursion): the parser limits the depth
Result<> convert(const json::value& from, Value& to, std::size_t& count) {
  using Kind = Value::Kind;
  const auto* list = from.if_array();
  const auto* object = from.if_object();
  const std::size_t size = list != nullptr ? list->size() : object != nullptr ? object->size() : 0;
  if ((count += size) > kMostValues)
    return fail(Fault::TooLarge, fmt::format("the body has more than {} values", kMostValues),
                "send less at once");
  to.parts.resize(size);
  for (std::size_t i = 0; i < size; ++i) {
    if (object != nullptr) to.parts[i].key = object->begin()[i].key();
    if (auto done = convert(list != nullptr ? (*list)[i] : object->begin()[i].value(), to.parts[i], count);
        !done)
      return done;
  }
  to.kind = Kind::Text;
  switch (from.kind()) {
    case json::kind::null: to.kind = Kind::Null; break;
    case json::kind::array: to.kind = Kind::List; break;
    case json::kind::object: to.kind = Kind::Object; break;
    case json::kind::bool_:
      to.kind = Kind::Switch;
      to.text = from.get_bool() ? "true" : "false";
      break;
    case json::kind::int64: to.text = std::to_string(from.get_int64()); break;
    case json::kind::uint64: to.text = std::to_string(from.get_uint64()); break;
    // This parser's last digit may be off.
    case json::kind::double_: to.text = fmt::format("{:.15g}", from.get_double()); break;
    case json::kind::string: to.text = from.get_string().subview(); break;
  }
  if (contains(to.text, '\0') || contains(to.key, '\0'))
    return fail(Fault::Invalid, "a string in the body has a zero byte", "leave out each \\u0000");
  return {};
}

}  // namespace

const Value* Value::find(std::string_view name) const {
  const auto found = std::ranges::find(parts, name, &Value::key);
  return found == parts.end() || found->kind == Kind::Null ? nullptr : &*found;
}

Result<std::string> Value::flat() const {
  if (kind == Kind::Text || kind == Kind::Switch) return text;
  std::vector<std::string> words;
  for (const Value& part : parts) {
    if (part.kind == Kind::Text && !contains(part.text, ',')) words.push_back(part.text);
  }
  if (kind == Kind::List && words.size() == parts.size()) return join(words, ",");
  return fail(Fault::Invalid, "it is not a string, a number or a list of single words");
}

Result<Value> parse_body(std::string_view bytes) {
  bytes = without_byte_order_mark(bytes);
  if (trim(bytes).empty()) return Value{Value::Kind::Object};
  json::monotonic_resource memory;
  json::parse_options options;
  options.max_depth = kMaxNesting;
  json::parser parser{{}, options};
  parser.reset(&memory);
  boost::system::error_code failure;
  const std::string_view read = bytes.substr(0, parser.write(bytes.data(), bytes.size(), failure));
  if (failure) {
    const std::string place = fmt::format("line {} of the body", 1 + std::ranges::count(read, '\n'));
    if (failure == json::error::too_deep) {
      return fail(Error{.place = place,
                        .problem = fmt::format("values are nested more than {} deep", kMaxNesting),
                        .fix = "flatten them"});
    }
    return fail(Error{.place = place,
                      .problem = "it is not JSON: " + failure.message(),
                      .fix = "send one JSON object, in UTF-8"});
  }
  Value body;
  std::size_t count = 0;
  if (auto converted = convert(parser.release(), body, count); !converted) return fail(converted.error());
  if (body.kind != Value::Kind::Object)
    return fail(Fault::Invalid, "the body is not a JSON object", "put it in { }");
  return body;
}

}  // namespace gangway::api
