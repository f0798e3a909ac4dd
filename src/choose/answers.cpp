#include "choose/answers.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "base/spelling.h"
#include "base/text.h"

namespace gangway::choose {
namespace {

std::vector<std::string> split_at_any(std::string_view text, std::string_view separators) {
  std::string plain{text};
  std::ranges::replace_if(
      plain, [&](char letter) { return contains(separators, letter); }, separators.front());
  return split_list(plain, separators.front());
}

// "On-Prem" and " on  prem" are both on_prem.
std::string as_id(std::string_view typed) {
  return join(split_at_any(lower_case(trim(typed)), "_- \t"), "_");
}

template <class Row>
std::string either(const std::vector<Row>& rows) {
  std::string list;
  for (const Row& row : rows) list += (list.empty() ? "" : &row == &rows.back() ? " or " : ", ") + row.id;
  return list;
}

const Question* find_question(const Catalog& catalog, std::string_view typed) {
  const auto found = std::ranges::find(catalog.questions, as_id(typed), &Question::id);
  return found == catalog.questions.end() ? nullptr : &*found;
}

const Answer* find_answer(const Question& question, std::string_view typed) {
  const std::string id = as_id(typed);
  for (const Answer& answer : question.answers) {
    if (id == answer.id || id == as_id(answer.label) || contains(answer.other_spellings, id)) return &answer;
  }
  return nullptr;
}

Result<std::set<std::string>> named_answers(const Question& question, std::string_view typed) {
  if (const Answer* whole = find_answer(question, typed)) return std::set{whole->id};
  const std::string fix =
      fmt::format("use {}{}", question.takes_several ? "one or more of " : "", allowed_answers(question));
  std::set<std::string> ids;
  for (const std::string& part : split_at_any(typed, ",;+")) {
    for (const std::string& word : find_answer(question, part) ? std::vector{part} : split_list(part, ' ')) {
      if (as_id(word) == "and") continue;
      const Answer* answer = find_answer(question, word);
      if (answer == nullptr) {
        const std::string_view wrong = trim(ids.empty() ? part : word);
        return fail(Fault::Invalid, fmt::format("'{:.80}' is not an answer to {}", wrong, question.id), fix);
      }
      ids.insert(answer->id);
    }
  }
  if (ids.empty()) return fail(Fault::Invalid, question.id + " has no answer", fix + ", or leave it out");
  return ids;
}

// A misspelt id, or else the only one that shares a word, as `kubernetes` does with kubernetes_native.
std::optional<std::string> question_meant(const Catalog& catalog, std::string_view typed) {
  std::vector<std::string_view> ids;
  ids.reserve(catalog.questions.size());
  for (const Question& question : catalog.questions) ids.push_back(question.id);
  if (const auto nearest = nearest_word(as_id(typed), ids)) return std::string{*nearest};
  const std::vector<std::string> words = split_at_any(as_id(typed), "_:");
  std::erase_if(ids, [&](std::string_view id) {
    return std::ranges::none_of(split_list(id, '_'),
                                [&](const std::string& word) { return contains(words, word); });
  });
  if (ids.size() != 1) return std::nullopt;
  return std::string{ids.front()};
}

Error not_a_question(const Catalog& catalog, std::string_view typed) {
  const auto meant = question_meant(catalog, typed);
  return {.problem = fmt::format("'{:.80}' is not a question{}", trim(typed),
                                 meant ? fmt::format(" (did you mean '{}'?)", *meant) : ""),
          .fix = "write QUESTION=ANSWER, with " + either(catalog.questions)};
}

// One string for each QUESTION=ANSWER, from `gpu = amd`, `arch=x86_64, arm64` or "gpu=amd backfill=yes".
std::vector<std::string> regrouped(const Catalog& catalog, const std::vector<std::string>& arguments) {
  std::vector<std::string> words;
  for (const std::string& argument : arguments) {
    const bool has_several = std::ranges::count(argument, '=') > 1;
    for (const std::string& word : has_several ? split_at_any(argument, " \t\r\n&") : std::vector{argument}) {
      if (!trim(word).empty()) words.emplace_back(trim(word));
    }
  }
  std::vector<std::string> pairs;
  for (std::size_t at = 0; at < words.size(); ++at) {
    const std::string& word = words[at];
    const bool before_sign = at + 1 < words.size() && words[at + 1].starts_with('=');
    const bool begins = contains(word, '=') || before_sign || find_question(catalog, word) != nullptr;
    if (pairs.empty() || (begins && !word.starts_with('='))) {
      pairs.push_back(word);
    } else {
      pairs.back() += ' ' + word;
    }
  }
  return pairs;
}

}  // namespace

std::string allowed_answers(const Question& question) { return either(question.answers); }

Result<> add_answers(Answers& answers, const Question& question, std::string_view typed) {
  auto ids = named_answers(question, typed);
  if (!ids) return fail(ids.error());
  if (const auto earlier = answers.find(question.id); earlier != answers.end())
    ids->insert(earlier->second.begin(), earlier->second.end());
  if (ids->size() > 1 && !question.takes_several) {
    return fail(Fault::Invalid,
                fmt::format("{} takes one answer, and has both '{}' and '{}'", question.id, *ids->begin(),
                            *ids->rbegin()),
                "use one of " + allowed_answers(question));
  }
  answers[question.id] = std::move(*ids);
  return {};
}

Result<Answers> read_arguments(const Catalog& catalog, const std::vector<std::string>& arguments) {
  Answers answers;
  for (const std::string& pair : regrouped(catalog, arguments)) {
    const std::size_t sign = pair.find('=');
    const Question* question = find_question(catalog, pair.substr(0, sign));
    if (question == nullptr) return fail(not_a_question(catalog, pair.substr(0, sign)));
    const Result<> added =
        add_answers(answers, *question, sign == std::string::npos ? "" : pair.substr(sign + 1));
    if (!added) return fail(added.error());
  }
  return answers;
}

std::vector<const Answer*> given_to(const Question& question, const Answers& answers) {
  std::vector<const Answer*> given;
  const auto ids = answers.find(question.id);
  for (const Answer& answer : question.answers) {
    if (ids != answers.end() && ids->second.contains(answer.id)) given.push_back(&answer);
  }
  return given;
}

}  // namespace gangway::choose
