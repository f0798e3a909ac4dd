#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "base/text.h"
#include "cli/slurm/listing_format.h"
#include "cli/slurm/sacct_fields.h"

namespace gangway::cli {
namespace {

// ALL stands for the fields up to this one, which are those of Slurm 22.05.
constexpr std::string_view kLastOfAll = "WorkDir";

bool abbreviates(std::string_view typed, std::string_view name) {
  return !typed.empty() && equal_ignoring_case(typed, name.substr(0, typed.size()));
}

const HistoryField* find_field(std::string_view typed) {
  const std::span<const HistoryField> fields = history_fields();
  auto found =
      std::ranges::find_if(fields, [&](auto& field) { return equal_ignoring_case(typed, field.name); });
  if (found == fields.end()) {
    found = std::ranges::find_if(fields, [&](auto& field) { return abbreviates(typed, field.name); });
  }
  return found == fields.end() ? nullptr : &*found;
}

Cell cell_of(int width) {
  return {std::min(static_cast<std::size_t>(std::labs(width)), kWidestCell),
          width < 0 ? Align::Left : Align::Right};
}

tl::unexpected<Error> unknown_field(std::string_view name) {
  for (const std::string_view kind : {"Alloc", "Req"}) {
    if (equal_ignoring_case(name, fmt::format("{}GRES", kind))) {
      return listing_fatal(fmt::format("{0}GRES has been removed, please use {0}TRES", kind));
    }
  }
  return listing_error(fmt::format("Invalid field requested: \"{}\"", name), "'sacct -e' lists the fields");
}

}  // namespace

Result<HistoryFormat> HistoryFormat::parse(const HistoryOptions& options) {
  HistoryFormat format;
  format.separation_ = options.separation;
  format.delimiter_ = options.separation == Separation::Columns ? " " : options.delimiter;
  for (const std::string& item : split_list(options.fields)) {
    if (auto added = format.add_columns(trim(item)); !added) return fail(added.error());
  }
  return format;
}

Result<> HistoryFormat::add_columns(std::string_view item) {
  if (item.empty()) return {};
  const std::size_t percent = item.find('%');
  const std::string_view name = item.substr(0, percent);
  const auto add = [&](const HistoryField& field) {
    const int width = percent == std::string_view::npos
                          ? field.width
                          : parse_number<int>(item.substr(percent + 1)).value_or(0);
    columns_.push_back({&field, separation_ == Separation::Columns ? cell_of(width) : Cell{}});
  };
  if (abbreviates(name, "ALL")) {
    for (const HistoryField& field : history_fields()) {
      add(field);
      if (field.name == kLastOfAll) break;
    }
    return {};
  }
  const HistoryField* field = find_field(name);
  if (field == nullptr) return unknown_field(name);
  add(*field);
  return {};
}

template <class Write>
void HistoryFormat::append_columns(std::string& out, const Write& write) const {
  for (const Column& column : columns_) {
    write(column);
    if (separation_ != Separation::Between || &column != &columns_.back()) out += delimiter_;
  }
  out += '\n';
}

std::string HistoryFormat::headings() const {
  std::string out;
  append_columns(out, [&](const Column& column) { append_cell(out, column.field->name, column.cell); });
  if (separation_ != Separation::Columns) return out;
  append_columns(out, [&](const Column& column) {
    out.append(column.cell.width > 0 ? column.cell.width : column.field->name.size(), '-');
  });
  return out;
}

void HistoryFormat::append_line(std::string& out, const HistoryRow& row) const {
  const Scope other = row.step != nullptr ? Scope::Job : Scope::Step;
  append_columns(out, [&](const Column& column) {
    const HistoryField& field = *column.field;
    const std::string text = field.text == nullptr || field.scope == other ? std::string{} : field.text(row);
    Cell cell = column.cell;
    if (field.excess == Excess::Marked) cell.overflow = Overflow::Mark;
    if (field.excess == Excess::Kept && text.size() > cell.width) cell.width = 0;
    append_cell(out, text, cell);
  });
}

bool HistoryFormat::shows(std::string_view name) const {
  return std::ranges::any_of(columns_, [&](const Column& column) { return column.field->name == name; });
}

}  // namespace gangway::cli
