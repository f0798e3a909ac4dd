#include "cli/slurm/listing_format.h"

#include <fmt/core.h>

#include "base/text.h"

namespace gangway::cli {
namespace {

constexpr std::size_t kNamedFieldWidth = 20;

// Takes "[.][WIDTH]" off the front.
Cell take_cell(std::string_view& text) {
  Cell cell;
  if (text.starts_with('.')) {
    cell.align = Align::Right;
    text.remove_prefix(1);
  }
  for (; !text.empty() && text.front() >= '0' && text.front() <= '9'; text.remove_prefix(1)) {
    cell.width = std::min(cell.width * 10 + static_cast<std::size_t>(text.front() - '0'), kWidestCell);
  }
  return cell;
}

void append_all(Format& format, const FieldNames& fields, std::string_view all) {
  for (Format::Column& column : parse_letter_format(all, fields, {}).columns) {
    format.columns.push_back(std::move(column));
  }
}

// `item` is what follows a '%', up to the next.
void append_letter_item(Format& format, std::string_view item, const FieldNames& fields) {
  std::string_view rest = item;
  const Cell cell = take_cell(rest);
  const auto field =
      rest.empty() ? fields.end() : std::ranges::find(fields, rest.front(), &FieldName::letter);
  if (field != fields.end()) {
    format.columns.push_back(
        {static_cast<std::size_t>(field - fields.begin()), cell, std::string{rest.substr(1)}});
    return;
  }
  format.unknown.emplace_back(rest.substr(0, 1));
  (format.columns.empty() ? format.prefix : format.columns.back().suffix).append("%").append(item);
}

void append_named_item(Format& format, std::string_view item, const FieldNames& fields) {
  const std::size_t colon = item.find(':');
  const std::string_view name = item.substr(0, colon);
  const auto field = std::ranges::find_if(fields, [&](const FieldName& candidate) {
    return !name.empty() && equal_ignoring_case(candidate.name, name);
  });
  if (field == fields.end()) {
    format.unknown.emplace_back(name);
    return;
  }
  std::string_view rest = colon == std::string_view::npos ? "" : item.substr(colon + 1);
  const Cell cell = colon == std::string_view::npos ? Cell{.width = kNamedFieldWidth} : take_cell(rest);
  format.columns.push_back({static_cast<std::size_t>(field - fields.begin()), cell, std::string{rest}});
}

}  // namespace

std::string Format::heading_line(const FieldNames& fields) const {
  std::string line;
  append_line(line, [&](std::size_t field) { return fields[field].heading; });
  return line;
}

Format parse_letter_format(std::string_view text, const FieldNames& fields, std::string_view all) {
  const std::vector<std::string_view> items = split(text, '%');
  Format format{.prefix = std::string{items.front()}};
  for (const std::string_view item : std::span{items}.subspan(1)) {
    if (equal_ignoring_case(item, "all")) {
      append_all(format, fields, all);
    } else if (!item.empty()) {
      append_letter_item(format, item, fields);
    }
  }
  return format;
}

Format parse_named_format(std::string_view text, const FieldNames& fields, std::string_view all) {
  Format format;
  for (const std::string& item : split_list(text)) {
    if (!all.empty() && equal_ignoring_case(item.substr(0, item.find(':')), "all")) {
      append_all(format, fields, all);
    } else {
      append_named_item(format, item, fields);
    }
  }
  return format;
}

std::string describe_letters(const FieldNames& fields) {
  std::string text;
  for (const FieldName& field : fields) {
    if (field.letter != 0)
      text += fmt::format("%{}  {}\n", field.letter, field.name.empty() ? field.heading : field.name);
  }
  return text;
}

std::string describe_names(const FieldNames& fields) {
  std::vector<std::string_view> names;
  for (const FieldName& field : fields) {
    if (!field.name.empty()) names.push_back(field.name);
  }
  return name_grid(names);
}

std::string name_grid(const std::vector<std::string_view>& names) {
  std::string text;
  for (std::size_t i = 0; i < names.size(); ++i) {
    text += fmt::format("{:<19}{}", names[i], i % 4 == 3 || i + 1 == names.size() ? '\n' : ' ');
  }
  return text;
}

}  // namespace gangway::cli
