#include "choose/verdict.h"

namespace gangway::choose {
namespace {

Group effect_of(const Fact* fact, const Answer& answer) {
  if (fact == nullptr) return Group::Unsure;
  switch (fact->kind) {
    case Fact::Kind::Yes:
    case Fact::Kind::NotApplicable: return Group::Fit;
    case Fact::Kind::Partial: return Group::Unsure;
    // That nobody has shown more does not make it impossible.
    case Fact::Kind::Demonstrated: return fact->number >= answer.least ? Group::Fit : Group::Unsure;
    case Fact::Kind::Limit: return fact->number >= answer.least ? Group::Fit : Group::RuledOut;
    case Fact::Kind::No: break;
  }
  return Group::RuledOut;
}

void weigh(Verdict& verdict, const Question& question, const Answer& answer) {
  for (const std::string& topic : answer.needs) {
    const auto known = verdict.product->facts.find(topic);
    const Fact* fact = known == verdict.product->facts.end() ? nullptr : &known->second;
    const Group effect = effect_of(fact, answer);
    if (effect > verdict.group) verdict = {verdict.product, effect};
    if (effect == verdict.group) verdict.reasons.push_back({&question, &answer, topic, fact});
  }
}

}  // namespace

std::vector<Verdict> judge(const Catalog& catalog, const Answers& answers) {
  std::vector<Verdict> verdicts;
  verdicts.reserve(catalog.products.size());
  for (const Product& product : catalog.products) {
    Verdict& verdict = verdicts.emplace_back(Verdict{&product});
    for (const Question& question : catalog.questions) {
      for (const Answer* answer : given_to(question, answers)) weigh(verdict, question, *answer);
    }
  }
  return verdicts;
}

}  // namespace gangway::choose
