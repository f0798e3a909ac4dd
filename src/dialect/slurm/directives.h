#pragma once

// The options that a batch script gives in its comments.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace gangway::slurm {

struct DirectiveWord {
  std::string text;
  // From 1.
  std::size_t line = 0;
};

struct Directives {
  std::vector<DirectiveWord> words;
  // Some began with #SLURM.
  bool has_old_prefix = false;
  // The first #SBATCH line that does not count, being indented or after a command; zero if there is none.
  std::size_t passed_over = 0;
};

// Where '#' starts a comment.
enum class Comments : std::uint8_t { Anywhere, AtStartOfWord };

// The words of one directive, after its prefix.
Result<> append_words(std::vector<DirectiveWord>& words, std::string_view text, std::size_t line,
                      Comments comments = Comments::Anywhere);

// The #SBATCH lines before the first command. Quotes group, a backslash escapes and '#' starts a comment.
// An error's `problem` is in Slurm's words.
Result<Directives> read_directives(std::string_view script);

// The words of the lines that begin with `prefix`, such as "#PBS". As in Slurm, commands do not end these.
Result<std::vector<DirectiveWord>> read_foreign_directives(std::string_view script, std::string_view prefix);

}  // namespace gangway::slurm
