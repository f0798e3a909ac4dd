#pragma once

// Just enough of the shell's syntax to put a value into a script as data.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gangway::cli::map {

// Whether the program is a shell that reads sh's syntax.
bool is_shell(std::string_view program);

// What the last of a command's words is to the program before it, as after `sh -c` or `sbatch --wrap`.
enum class Reading : std::uint8_t { Argument, Script, ScriptOfOtherSyntax };
Reading reading_of_last(std::span<const std::string> words);
// The length of a --wrap= that precedes a script in its own word.
std::size_t script_offset(std::string_view word);

// Whether what follows this part of a script would be within the script of a second shell.
bool ends_in_second_script(std::string_view script);
// Where bash calculates with a variable, or takes it for a name, it runs the command in a value like a[$(x)].
bool has_command_in_subscript(std::string_view value);
bool may_evaluate_variables(std::string_view script);

// Follows a script from its start, and knows which quotes are open.
class ShellReader {
 public:
  enum class Context : std::uint8_t {
    Bare,
    SingleQuotes,
    // $'...'
    EscapingQuotes,
    DoubleQuotes,
    Backticks,
    Arithmetic,
    Comment,
    Document,
    // A here-document in which nothing is expanded.
    QuotedDocument,
  };

  [[nodiscard]] Context context() const { return open_.back(); }
  // Reads what begins at `at`, and returns its length: one byte or more.
  std::size_t read(std::string_view script, std::size_t at);

 private:
  std::size_t read_command(std::string_view script, std::size_t at);
  std::size_t read_expansion(std::string_view rest);
  std::size_t read_document_opening(std::string_view rest);
  std::size_t enter(Context context, std::size_t length);
  std::size_t leave(std::size_t length);

  std::vector<Context> open_{Context::Bare};
  // The line that ends a here-document which is open, or begins on the next line.
  std::string document_end_;
  bool document_is_quoted_ = false;
};

}  // namespace gangway::cli::map
