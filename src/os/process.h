#pragma once

#include <sys/wait.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/environment_block.h"
#include "model/attempt.h"

namespace gangway::os {

// For exec: they point into the words, and a null follows.
inline std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

// The same for the entries of an environment block.
inline std::vector<char*> pointers_to_variables(std::string& block) {
  std::vector<char*> pointers;
  for_each_variable(block, [&](std::string_view, std::string_view entry) {
    pointers.push_back(&block[entry.data() - block.data()]);
  });
  pointers.push_back(nullptr);
  return pointers;
}

// From what waitpid says of a process that has ended.
inline ExitStatus exit_of(int status) {
  if (WIFSIGNALED(status)) return {.signal = static_cast<std::uint32_t>(WTERMSIG(status))};
  return {.code = static_cast<std::uint32_t>(WEXITSTATUS(status))};
}

}  // namespace gangway::os
