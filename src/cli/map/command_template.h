#pragma once

// From a command with placeholders, and one task's input, to the words that are run.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "cli/map/messages.h"
#include "cli/map/shell_text.h"

namespace gangway::cli::map {

struct CommandHabits {
  // --quote: the words are a program and its arguments, whatever they look like.
  bool is_literal = false;
  // Of the tasks: it names the user's shell, and bash's exported functions.
  std::string_view environment;
};

// Puts a shell in front of the words as typed if they need one, and the input behind if no placeholder takes
// it.
CommandSpec complete_command(CommandSpec typed, const CommandHabits& habits);

struct Filling {
  const Words& values;
  TaskNumber task = 0;
  std::uint32_t slot = 0;
};

class CommandTemplate {
 public:
  explicit CommandTemplate(const CommandSpec& spec);

  // Whether each placeholder can be filled where it stands.
  [[nodiscard]] Result<> check() const;
  [[nodiscard]] bool has_placeholder() const;
  // How many values a task needs to fill every placeholder.
  [[nodiscard]] std::size_t columns_used() const;
  // The first text that looks like {NAME} and is no placeholder; empty if there is none.
  [[nodiscard]] std::string unknown_column() const;

  // In a shell's script a value is never spelled out, but read from a variable.
  [[nodiscard]] Result<Words> words_to_run(const Filling& filling) const;
  // One line that a shell would run to the same effect.
  [[nodiscard]] std::string shown(const Filling& filling) const;
  // The words between blanks, and nothing quoted.
  [[nodiscard]] std::string plain_text(const Filling& filling) const;

 private:
  struct Placeholder {
    enum class Takes : std::uint8_t { All, NoExtension, Base, Directory, BaseNoExtension, Task, Slot };
    Takes takes = Takes::All;
    // From 1, or from -1 for the last. Zero is every column.
    std::int64_t column = 0;
    ShellReader::Context context = ShellReader::Context::Bare;
  };
  // Text, and then perhaps a placeholder.
  struct Part {
    std::string text;
    std::optional<Placeholder> placeholder;
  };
  struct Word {
    std::vector<Part> parts;
    bool is_script = false;

    [[nodiscard]] bool is_one_placeholder() const;
  };

  static std::optional<Placeholder> placeholder_in(std::string_view inside, const CommandSpec& spec);
  static Word parse(std::string_view text, bool is_script, const CommandSpec& spec);
  static Words values_for(const Placeholder& placeholder, const Filling& filling);
  static void add_plainly(Words& out, const Word& word, const Filling& filling);
  static Result<std::string> script_to_run(const Word& word, const Filling& filling);
  static std::string script_shown(const Word& word, const Filling& filling);

  std::vector<Word> words_;
  std::size_t hidden_words_;
};

}  // namespace gangway::cli::map
