#include "choose/catalog.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "config/document.h"

namespace gangway::choose {
namespace {

using config::Value;

const Value& member(const Value& map, std::string_view key) {
  static const Value kNothing;
  const Value* found = map.find(key);
  return found == nullptr ? kNothing : *found;
}

std::string text(const Value& map, std::string_view key) { return member(map, key).text; }

std::vector<std::string> texts(const Value& map, std::string_view key) {
  std::vector<std::string> all;
  for (const auto& item : member(map, key).items) all.push_back(item->text);
  return all;
}

tl::unexpected<Error> refuse(const Value& place, std::string problem) {
  return fail(Error{.place = fmt::format("catalog/schedulers.yaml:{}", place.line),
                    .problem = std::move(problem),
                    .fix = "scripts/build-chooser says how to mend it"});
}

Result<Question> read_question(const Value& given, const Catalog& catalog) {
  Question question{.id = text(given, "id"),
                    .asks = text(given, "asks"),
                    .takes_several = text(given, "several") == "true"};
  for (const auto& [id, rule] : member(given, "answers").entries) {
    const auto above = parse_number<std::int32_t>(text(*rule, "above"));
    Answer answer{.id = id->text,
                  .label = text(*rule, "label"),
                  .other_spellings = texts(*rule, "also"),
                  .needs = texts(*rule, "needs"),
                  .least = above ? std::int64_t{*above} + 1
                                 : parse_number<std::int32_t>(text(*rule, "at_least")).value_or(0)};
    for (const std::string& topic : answer.needs) {
      if (!catalog.topics.contains(topic)) return refuse(*rule, fmt::format("'{}' is not a fact", topic));
    }
    question.answers.push_back(std::move(answer));
  }
  return question;
}

Result<Fact> read_fact(const Value& given) {
  using enum Fact::Kind;
  static const std::map<std::string, Fact::Kind> kOfWords{
      {"true", Yes}, {"partial", Partial}, {"false", No}, {"not_applicable", NotApplicable}};
  static const std::map<std::string, Fact::Kind> kOfNumbers{{"demonstrated", Demonstrated}, {"limit", Limit}};
  const auto number = parse_number<std::int64_t>(text(given, "value"));
  const auto& kinds = number ? kOfNumbers : kOfWords;
  const std::string word = text(given, number ? "kind" : "value");
  const auto found = kinds.find(word);
  if (found == kinds.end())
    return refuse(given, fmt::format("'{}' is not a {}", word, number ? "kind of number" : "value"));
  return Fact{found->second, number.value_or(0), text(given, "source"), text(given, "note")};
}

Result<Product> read_product(const Value& given) {
  Product product{text(given, "id"), text(given, "name"), text(given, "licence"), text(given, "homepage")};
  for (const auto& [topic, line] : member(given, "facts").entries) {
    Result<Fact> fact = read_fact(*line);
    if (!fact) return fail(fact.error());
    product.facts.emplace(topic->text, std::move(*fact));
  }
  for (const auto& remark : member(given, "remarks").items)
    product.remarks.push_back({text(*remark, "note"), text(*remark, "source")});
  return product;
}

}  // namespace

Result<Catalog> read_catalog(std::string_view yaml) {
  auto document = config::parse_document(yaml);
  if (!document) {
    document.error().place.insert(0, "catalog/schedulers.yaml:");
    return fail(document.error());
  }
  const Value& root = **document;
  Catalog catalog{text(root, "collected"), text(root, "notice")};
  for (const auto& [id, topic] : member(root, "facts").entries)
    catalog.topics.emplace(id->text, Topic{text(*topic, "label"), text(*topic, "unit")});
  for (const auto& given : member(root, "questions").items) {
    Result<Question> question = read_question(*given, catalog);
    if (!question) return fail(question.error());
    catalog.questions.push_back(std::move(*question));
  }
  for (const auto& given : member(root, "schedulers").items) {
    Result<Product> product = read_product(*given);
    if (!product) return fail(product.error());
    catalog.products.push_back(std::move(*product));
  }
  std::ranges::sort(catalog.products, {}, [](const Product& product) { return lower_case(product.name); });
  return catalog;
}

}  // namespace gangway::choose
