#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace gangway::sched {

// An expression over node labels: `a&b` (or `a,b`), `a|b`, `!a` and round brackets. The empty one allows
// every node.
class Constraint {
 public:
  // `[a|b]` asks for nodes that all have a, or all have b, so it gives one constraint for each choice.
  static Result<std::vector<Constraint>> parse_choices(std::string_view text);

  [[nodiscard]] bool allows(const std::vector<std::string>& labels) const;
  [[nodiscard]] std::vector<std::string> labels() const;

 private:
  enum class Operation : std::uint8_t { Label, Not, And, Or };
  struct Term {
    Operation operation = Operation::Label;
    std::string label;
  };
  class Parser;

  std::vector<Term> postfix_;
};

}  // namespace gangway::sched
