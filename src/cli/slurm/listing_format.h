#pragma once

// The two format languages of squeue and sinfo: -o "%.8j %T" and -O "Name:.8,State".

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/common/table.h"

namespace gangway::cli {

// A slip of the finger must not ask for gigabytes of spaces.
inline constexpr std::size_t kWidestCell = 65535;

struct FieldName {
  // For -O; empty for a field that has only a letter.
  std::string_view name;
  // For -o and --sort; zero for a field that has only a name.
  char letter = 0;
  std::string_view heading;
};
using FieldNames = std::vector<FieldName>;

template <class Field>
FieldNames field_names(std::span<const Field> fields) {
  return {fields.begin(), fields.end()};
}

// A string as a template's argument.
template <std::size_t kSize>
struct Literal {
  std::array<char, kSize> bytes{};
  constexpr Literal(const char (&text)[kSize]) {  // NOLINT(*-explicit-*)
    std::copy_n(text, kSize, bytes.begin());
  }
  [[nodiscard]] constexpr std::string_view view() const { return {bytes.data(), kSize - 1}; }
};

// The text of a field that is the same in every row, as for a feature that Gangway does not have.
template <Literal kText, class Row>
std::string always(const Row& /*row*/) {
  return std::string{kText.view()};
}

struct Format {
  struct Column {
    // A place in the table of fields.
    std::size_t field = 0;
    Cell cell;
    std::string suffix;
  };
  std::string prefix;
  std::vector<Column> columns;
  // Letters or names that no field has. Slurm names them on stderr and goes on.
  std::vector<std::string> unknown;

  // `text_of` takes a place in the table of fields.
  template <class TextOf>
  void append_line(std::string& out, const TextOf& text_of) const {
    out += prefix;
    for (const Column& column : columns) {
      append_cell(out, text_of(column.field), column.cell);
      out += column.suffix;
    }
    out += '\n';
  }
  [[nodiscard]] std::string heading_line(const FieldNames& fields) const;
};

// `all` is the -o format that "%all" stands for.
Format parse_letter_format(std::string_view text, const FieldNames& fields, std::string_view all);
// The name "all" is known only if `all` is not empty.
Format parse_named_format(std::string_view text, const FieldNames& fields, std::string_view all = {});

// For --helpformat and --helpFormat.
std::string describe_letters(const FieldNames& fields);
std::string describe_names(const FieldNames& fields);
// Four to a line.
std::string name_grid(const std::vector<std::string_view>& names);

}  // namespace gangway::cli
