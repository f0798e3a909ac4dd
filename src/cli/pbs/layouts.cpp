#include "cli/pbs/layouts.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"
#include "base/utf8.h"
#include "cli/common/json.h"
#include "cli/common/terminal.h"

namespace gangway::pbs {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kLineWidth = 79;
constexpr std::size_t kTabWidth = 8;
// Past so many, a reader that takes numbers as doubles would change the value.
constexpr std::size_t kMostDigits = 15;
constexpr std::array kAlwaysText{"Job_Name"sv, "Account_Name"sv, "project"sv,
                                 "queue"sv,    "server"sv,       "comment"sv};

bool is_plain(std::string_view text) {
  return std::ranges::all_of(text, [](char letter) { return letter >= ' ' && letter <= '~'; });
}

// The most bytes up to `most` that end with a whole UTF-8 character.
std::size_t whole_characters(std::string_view text, std::size_t most) {
  if (text.size() <= most) return text.size();
  std::size_t cut = most;
  while (cut + 3 > most && cut > 1 && continues_character(text[cut])) --cut;
  return cut;
}

void append_fitted(std::string& line, std::string_view text, const Column& column) {
  if (text.size() <= column.width || column.width == 0) {
    cli::append_cell(line, text, {column.width, column.align});
  } else if (column.align == cli::Align::Right) {
    line += text;
  } else {
    cli::append_cell(line, std::string{text.substr(0, whole_characters(text, column.width - 1))} + '*',
                     {column.width});
  }
}

// A line end in a value must not pass for the end of its line.
std::string on_one_line(std::string_view text) {
  std::string line;
  for (const char letter : text)
    line += letter == '\n' ? "\\n"sv : letter == '\r' ? "\\r"sv : std::string_view{&letter, 1};
  return cli::printable(line);
}

bool is_number(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  const std::vector<std::string_view> parts = split(text, '.');
  const auto is_digits = [](std::string_view part) {
    return !part.empty() && part.find_first_not_of("0123456789") == std::string_view::npos;
  };
  return text.size() <= kMostDigits && parts.size() <= 2 && std::ranges::all_of(parts, is_digits) &&
         (parts.front().size() == 1 || parts.front().front() != '0');
}

std::string json_value(std::string_view text) {
  return is_number(text) ? std::string{text} : cli::Json(text).text();
}

// One member to a line, since scripts also read it with grep.
std::string json_block(const std::vector<std::string>& members, std::string_view brackets,
                       std::size_t depth) {
  const std::string indent(4 * depth, ' ');
  return fmt::format("{0}\n{1}    {2}\n{1}{3}", brackets.front(), indent, join(members, ",\n    " + indent),
                     brackets.back());
}

std::string json_member(std::string_view key, const std::string& value) {
  return cli::Json(key).text() + ':' + value;
}

std::string json_of(const Attribute& attribute) {
  if (attribute.shape == Attribute::Shape::Text)
    return contains(kAlwaysText, attribute.name) ? cli::Json(attribute.value).text()
                                                 : json_value(attribute.value);
  std::vector<std::string> members;
  std::set<std::string> keys;
  for (const std::string_view member : attribute.members) {
    const std::string_view name = member.substr(0, member.find('='));
    if (attribute.shape == Attribute::Shape::List) {
      members.push_back(cli::Json(member).text());
    } else if (keys.insert(cli::Json(name).text()).second) {
      members.push_back(
          json_member(name, json_value(member.substr(std::min(name.size() + 1, member.size())))));
    }
  }
  return json_block(members, attribute.shape == Attribute::Shape::List ? "[]" : "{}", 3);
}

}  // namespace

std::string row_text(std::span<const Column> columns, std::initializer_list<std::string_view> cells) {
  std::string line;
  line.reserve(kLineWidth);
  auto column = columns.begin();
  for (const std::string_view cell : cells) {
    if (column != columns.begin()) line += ' ';
    is_plain(cell) ? append_fitted(line, cell, *column)
                   : append_fitted(line, cli::without_controls(cell), *column);
    ++column;
  }
  return line;
}

std::string headings_text(std::span<const Column> columns) {
  std::string headings;
  std::string rule;
  for (const Column& column : columns) {
    cli::append_cell(headings, column.heading, {column.width, column.align});
    rule.append(column.width == 0 ? column.heading.size() : column.width, '-');
    headings += ' ';
    rule += ' ';
  }
  headings.erase(headings.find_last_not_of(' ') + 1);
  rule.back() = '\n';
  return headings + '\n' + rule;
}

Checked<BlockPrinter> BlockPrinter::make(const Invocation& invocation, Kind kind) {
  BlockPrinter printer;
  printer.kind_ = kind;
  printer.delimiter_ = invocation.find('D').value_or("|");
  if (printer.delimiter_.empty() || contains(printer.delimiter_, '\\'))
    return refuse_option('D', printer.delimiter_, "give some text without a backslash");
  const auto typed = invocation.find('F');
  if (!typed) return printer;
  if (!equal_ignoring_case(*typed, "json") && !equal_ignoring_case(*typed, "dsv"))
    return refuse_option('F', *typed, "write json or dsv");
  printer.format_ = equal_ignoring_case(*typed, "json") ? Format::Json : Format::Dsv;
  return printer;
}

void BlockPrinter::begin(std::string_view server, Instant now) const {
  if (format_ != Format::Json) return;
  cli::print(fmt::format("{{\n    \"timestamp\":{},\n    \"pbs_version\":\"{}\",\n    \"pbs_server\":{}",
                         unix_seconds(now), kPbsVersion, cli::Json(server).text()));
}

void BlockPrinter::print(std::string_view name, const Attributes& attributes) {
  switch (format_) {
    case Format::Text: print_text(name, attributes); break;
    case Format::Dsv: print_dsv(name, attributes); break;
    case Format::Json: print_json(name, attributes); break;
  }
  has_printed_ = true;
}

void BlockPrinter::end() const {
  if (format_ == Format::Json) cli::print(has_printed_ ? "\n    }\n}\n" : "\n}\n");
}

void BlockPrinter::print_text(std::string_view name, const Attributes& attributes) const {
  std::string text = fmt::format("{}{}\n", kind_.title, name);
  for (const Attribute& attribute : attributes.all) {
    const std::size_t start = text.size();
    text.append(kind_.indent).append(attribute.name).append(" = ");
    const std::string value = is_plain(attribute.value) ? attribute.value : on_one_line(attribute.value);
    std::string_view rest = value;
    for (std::size_t room = kLineWidth - std::min(text.size() - start, kLineWidth - kTabWidth);
         kind_.wraps && rest.size() > room; room = kLineWidth - kTabWidth) {
      const std::size_t cut = whole_characters(rest, room);
      text.append(rest.substr(0, cut)).append("\n\t");
      rest.remove_prefix(cut);
    }
    text.append(rest).push_back('\n');
  }
  cli::print_line(text);
}

void BlockPrinter::print_dsv(std::string_view name, const Attributes& attributes) const {
  std::string line = fmt::format("{}{}", kind_.title.empty() ? "Name=" : kind_.title, name);
  for (const Attribute& attribute : attributes.all) {
    line.append(delimiter_).append(attribute.name).push_back('=');
    const std::string_view value = attribute.value;
    std::string escaped;
    for (std::size_t at = 0; at < value.size(); ++at) {
      if (value[at] == '\\' || (value[at] != '\n' && value.substr(at).starts_with(delimiter_)))
        escaped += '\\';
      escaped += value[at];
    }
    line += on_one_line(escaped);
  }
  cli::print_line(line);
}

void BlockPrinter::print_json(std::string_view name, const Attributes& attributes) const {
  std::vector<std::string> members;
  const std::vector<Attribute>& all = attributes.all;
  for (auto attribute = all.begin(); attribute != all.end();) {
    const std::size_t dot = attribute->name.find('.');
    if (dot == std::string::npos) {
      members.push_back(json_member(attribute->name, json_of(*attribute)));
      ++attribute;
      continue;
    }
    const std::string family = attribute->name.substr(0, dot + 1);
    std::vector<std::string> inner;
    for (; attribute != all.end() && attribute->name.starts_with(family); ++attribute)
      inner.push_back(json_member(attribute->name.substr(dot + 1), json_value(attribute->value)));
    members.push_back(json_member(family.substr(0, dot), json_block(inner, "{}", 3)));
  }
  cli::print(has_printed_ ? ",\n        " : fmt::format(",\n    \"{}\":{{\n        ", kind_.key));
  cli::print(json_member(name, json_block(members, "{}", 2)));
}

}  // namespace gangway::pbs
