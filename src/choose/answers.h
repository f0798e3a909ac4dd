#pragma once

// Reading answers as people type them.

#include <set>

#include "choose/catalog.h"

namespace gangway::choose {

// The ids of the answers given, by their question's id. A question that is absent was skipped.
using Answers = std::map<std::string, std::set<std::string>>;

// "no, nvidia, amd or nvidia_and_amd".
std::string allowed_answers(const Question& question);

// Adds what `typed` names: one answer, or a list. After an error `answers` is as it was.
Result<> add_answers(Answers& answers, const Question& question, std::string_view typed);

// QUESTION=ANSWER words, however a shell has split them at spaces.
Result<Answers> read_arguments(const Catalog& catalog, const std::vector<std::string>& arguments);

// In the catalog's order.
std::vector<const Answer*> given_to(const Question& question, const Answers& answers);

}  // namespace gangway::choose
