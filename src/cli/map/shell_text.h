#pragma once

// Just enough of the shell's syntax to put a value into a script as data.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gangway::cli::map {

// One word that a shell reads back as `text`.
std::string shell_quoted(std::string_view text);

// Follows a script from its start, and knows which quotes are open.
class ShellReader {
 public:
  enum class Context : std::uint8_t {
    Bare,
    SingleQuotes,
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
