#pragma once

// PBS's two ways to print: tables, and named blocks of attributes as text, JSON or DSV.

#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

#include "cli/common/table.h"
#include "cli/pbs/command_line.h"
#include "dialect/pbs/attributes.h"

namespace gangway::pbs {

struct Column {
  std::string_view heading;
  std::size_t width = 0;
  cli::Align align = cli::Align::Left;
};

// Cells are a blank apart. A text that is too long ends in '*', while a number takes the room that it needs.
// A column of no width takes its text as it is.
std::string row_text(std::span<const Column> columns, std::initializer_list<std::string_view> cells);
// The headings and a rule, each with its line end.
std::string headings_text(std::span<const Column> columns);

class BlockPrinter {
 public:
  struct Kind {
    // "Job Id: ", before a block's name in text.
    std::string_view title;
    // "Jobs", which holds the blocks in JSON.
    std::string_view key;
    std::string_view indent = "    ";
    bool wraps = true;
  };

  // By -F and -D.
  static Checked<BlockPrinter> make(const Invocation& invocation, Kind kind);

  void begin(std::string_view server, Instant now) const;
  void print(std::string_view name, const Attributes& attributes);
  void end() const;

 private:
  enum class Format : std::uint8_t { Text, Json, Dsv };

  void print_text(std::string_view name, const Attributes& attributes) const;
  void print_dsv(std::string_view name, const Attributes& attributes) const;
  void print_json(std::string_view name, const Attributes& attributes) const;

  Kind kind_;
  Format format_ = Format::Text;
  std::string delimiter_;
  bool has_printed_ = false;
};

inline constexpr Flag kFormatFlag{
    {nullptr, 'F', "json|dsv", "print the attributes as JSON, or on one line for each"}};
inline constexpr Flag kDelimiterFlag{
    {nullptr, 'D', "TEXT", "what parts the attributes in dsv; by default |"}};

}  // namespace gangway::pbs
