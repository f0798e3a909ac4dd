#pragma once

// What answers make of each product. web/chooser/page/verdict.ts does the same, and a test compares the two.

#include "choose/answers.h"

namespace gangway::choose {

// From best to worst.
enum class Group : std::uint8_t { Fit, Unsure, RuledOut };

// One fact that an answer needs.
struct Reason {
  const Question* question = nullptr;
  const Answer* answer = nullptr;
  std::string topic;
  // Null if unknown.
  const Fact* fact = nullptr;
};

struct Verdict {
  const Product* product = nullptr;
  Group group = Group::Fit;
  // Those that put it in that group.
  std::vector<Reason> reasons;
};

// One for each product, in the catalog's order. They point into it.
std::vector<Verdict> judge(const Catalog& catalog, const Answers& answers);

}  // namespace gangway::choose
