#include "sched/constraint.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/limits.h"
#include "base/text.h"

namespace gangway::sched {

// & binds tighter than |.
class Constraint::Parser {
 public:
  explicit Parser(std::string_view text) : rest_{text} {}

  std::optional<Constraint> parse() {
    if (!trim(rest_).empty() && (!alternatives(0) || !trim(rest_).empty())) return std::nullopt;
    return std::move(result_);
  }

 private:
  bool take(char symbol) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(symbol)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  bool emit(Operation operation, std::string_view label = {}) {
    result_.postfix_.push_back({operation, std::string{label}});
    return true;
  }

  bool alternatives(std::size_t depth) {
    bool ok = conjunction(depth);
    while (ok && take('|')) ok = conjunction(depth) && emit(Operation::Or);
    return ok;
  }

  bool conjunction(std::size_t depth) {
    bool ok = operand(depth);
    while (ok && (take('&') || take(','))) ok = operand(depth) && emit(Operation::And);
    return ok;
  }

  bool operand(std::size_t depth) {
    if (depth > kMaxNesting) return false;
    if (take('!')) return operand(depth + 1) && emit(Operation::Not);
    if (take('(')) return alternatives(depth + 1) && take(')');
    const std::string_view label = rest_.substr(0, rest_.find_first_of("&|,!()[]* \t"));
    rest_.remove_prefix(label.size());
    return !label.empty() && emit(Operation::Label, label);
  }

  std::string_view rest_;
  Constraint result_;
};

Result<std::vector<Constraint>> Constraint::parse_choices(std::string_view text) {
  const auto refuse = [&](std::string_view problem) {
    return fail(Fault::BadConstraint, fmt::format("the constraint '{:.200}' {}", text, problem),
                "join labels with &, | and !, as in (fast|large)&!old");
  };
  if (text.find('*') != std::string_view::npos) return refuse("counts nodes with *, which is not supported");

  std::vector<std::string> expressions;
  const std::size_t open = text.find('[');
  const std::size_t close = text.find(']', open);
  if (close == std::string_view::npos) {
    expressions.emplace_back(text);
  } else {
    const auto choices = split(text.substr(open + 1, close - open - 1), '|');
    if (choices.size() > kMaxNesting) return refuse(fmt::format("has more than {} choices", kMaxNesting));
    for (const std::string_view choice : choices) {
      expressions.push_back(fmt::format("{}({}){}", text.substr(0, open), choice, text.substr(close + 1)));
    }
  }

  std::vector<Constraint> constraints;
  for (const std::string& expression : expressions) {
    std::optional<Constraint> constraint = Parser{expression}.parse();
    if (!constraint) return refuse(fmt::format("is malformed or nested more than {} deep", kMaxNesting));
    constraints.push_back(std::move(*constraint));
  }
  return constraints;
}

bool Constraint::allows(const std::vector<std::string>& labels) const {
  std::vector<bool> stack;
  for (const Term& term : postfix_) {
    if (term.operation == Operation::Label) {
      stack.push_back(contains(labels, term.label));
    } else if (term.operation == Operation::Not) {
      stack.back().flip();
    } else {
      const bool right = stack.back();
      stack.pop_back();
      stack.back() = term.operation == Operation::And ? stack.back() && right : stack.back() || right;
    }
  }
  return stack.empty() || stack.back();
}

std::vector<std::string> Constraint::labels() const {
  std::vector<std::string> names;
  for (const Term& term : postfix_) {
    if (term.operation == Operation::Label) names.push_back(term.label);
  }
  return names;
}

}  // namespace gangway::sched
