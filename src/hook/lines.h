#pragma once

// Questions and answers as lines of JSON, as docs/submit-hook.md has them.

#include <cstdint>
#include <string>
#include <string_view>

#include "hook/verdict.h"

namespace gangway::hook {

// With its line end.
std::string question_line(std::uint64_t id, const Question& question);
Result<Verdict> read_answer(std::uint64_t id, std::string_view line);

}  // namespace gangway::hook
