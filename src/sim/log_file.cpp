#include "sim/log_file.h"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <system_error>

#include "base/rows.h"
#include "base/text.h"
#include "base/utf8.h"

namespace gangway::sim {
namespace {

constexpr std::size_t kMostBytes = std::size_t{4} << 30U;
constexpr std::int64_t kLargestCount = std::int64_t{1} << 40U;
constexpr std::string_view kBlanks = " \t\r\n";

char separator_in(std::string_view headings) {
  const std::size_t first = headings.find_first_of(",;\t");
  return first == std::string_view::npos || contains(headings, '|') ? '|' : headings[first];
}

bool has_heading(std::string_view line, std::string_view heading) {
  // A command names its columns too, after an option.
  if (line.find(" -") != std::string_view::npos) return false;
  const auto cells = cells_of(line, separator_in(line));
  return cells && !line.starts_with("; ") && std::ranges::any_of(*cells, [&](const std::string& cell) {
           return equal_ignoring_case(cell, heading);
         });
}

}  // namespace

Result<LogFile> LogFile::read(const std::string& path) {
  const auto refuse = [&](std::string problem, std::string fix) {
    return fail({.place = path, .problem = std::move(problem), .fix = std::move(fix)});
  };
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file{::gzopen(path.c_str(), "rb"), ::gzclose};
  if (!file) return refuse("cannot open it: " + std::generic_category().message(errno), "check the path");
  constexpr unsigned kChunk = 1U << 16U;
  std::string text;
  for (int count = 1; count > 0;) {
    if (text.size() > kMostBytes) return refuse("it has more than 4 GiB of text", "replay a part of it");
    const std::size_t size = text.size();
    text.resize(size + kChunk);
    count = ::gzread(file.get(), &text[size], kChunk);
    text.resize(size + static_cast<std::size_t>(std::max(count, 0)));
    if (contains(std::string_view{text}.substr(0, 256), '\0'))
      return refuse("it is UTF-16, or not text", "save it as UTF-8, plain or gzipped");
  }
  int status = Z_OK;
  ::gzerror(file.get(), &status);
  if (status == Z_ERRNO)
    return refuse("cannot read it: " + std::generic_category().message(errno), "name a file");
  if (status != Z_OK) {
    return refuse(fmt::format("the compressed data is damaged or cut short after line {}",
                              std::ranges::count(text, '\n')),
                  "fetch the file again");
  }
  return LogFile{path, std::move(text)};
}

LogFile::LogFile(std::string name, std::string text) : name_{std::move(name)}, text_{std::move(text)} {
  if (text_.starts_with(kByteOrderMark)) offset_ = kByteOrderMark.size();
  // Excel's hint at the separator, which the headings show anyway.
  if (const std::string_view first = peek(); first.starts_with("sep=") && first.size() <= 5) next();
}

std::optional<std::string_view> LogFile::next_whole() {
  std::string_view rest = std::string_view{text_}.substr(offset_);
  if (rest.empty()) return std::nullopt;
  std::string_view line = take_line(rest);
  // Files that were joined end to end have one each.
  line = without_byte_order_mark(line);
  offset_ = text_.size() - rest.size();
  ++line_;
  return line;
}

std::optional<std::string_view> LogFile::next() {
  while (const auto line = next_whole()) {
    if (const std::string_view words = trim(*line); !words.empty()) return words;
  }
  return std::nullopt;
}

std::string_view LogFile::peek() const {
  const std::size_t start = std::min(text_.find_first_not_of(kBlanks, offset_), text_.size());
  return std::string_view{text_}.substr(start, text_.find_first_of("\r\n", start) - start);
}

void LogFile::skip_title_above(std::string_view heading) {
  constexpr std::size_t kMostTitleLines = 10;
  std::string_view rest = std::string_view{text_}.substr(offset_);
  std::size_t above = 0;
  while (!has_heading(take_line(rest), heading)) {
    if (rest.empty() || ++above > kMostTitleLines) return;
  }
  for (; above > 0; --above) {
    const std::string_view line = next_whole().value_or("");
    if (line.find_first_not_of(",;|\t ") != std::string_view::npos)
      title_.push_back({fmt::format("{}:{}", name_, line_), std::string{line}});
  }
}

tl::unexpected<Error> LogFile::damage(std::string problem, std::string fix) const {
  return fail(
      {.place = fmt::format("{}:{}", name_, line_), .problem = std::move(problem), .fix = std::move(fix)});
}

LogTable::LogTable(LogFile& file) : file_{&file}, separator_{separator_in(file.peek())} {
  // A tab at either end parts cells too.
  for (std::optional<std::string_view> line; trim(line_).empty() && (line = file.next_whole());)
    line_ = *line;
  if (split_row()) headings_ = cells_;
  job_name_ = column({"JobName"});
}

bool LogTable::split_row() {
  // Slurm quotes nothing, so the quotes in a job's name are its own unless every cell has them.
  if (separator_ != '|' || line_.starts_with('"')) {
    auto cells = cells_of(line_, separator_);
    if (cells) cells_ = std::move(*cells);
    return cells.has_value();
  }
  std::vector<std::string_view> parts = split(line_, separator_);
  if (job_name_ && parts.size() > headings_.size()) {
    const auto first = parts.begin() + static_cast<std::ptrdiff_t>(*job_name_);
    const auto last = first + static_cast<std::ptrdiff_t>(parts.size() - headings_.size());
    *first = {first->begin(), last->end()};
    parts.erase(first + 1, last + 1);
  }
  cells_.resize(parts.size());
  for (std::size_t index = 0; index < parts.size(); ++index) cells_[index] = trim(parts[index]);
  return true;
}

std::optional<std::size_t> LogTable::column(std::initializer_list<std::string_view> headings) const {
  for (const std::string_view wanted : headings) {
    const auto found = std::ranges::find_if(
        headings_, [&](const std::string& one) { return equal_ignoring_case(one, wanted); });
    if (found != headings_.end()) return static_cast<std::size_t>(found - headings_.begin());
  }
  return std::nullopt;
}

Result<bool> LogTable::next_row() {
  while (const auto line = file_->next_whole()) {
    line_ = *line;
    if (!split_row()) return file_->damage("a quote is not closed");
    // Exports are often joined end to end, and spreadsheets leave rows of bare separators.
    if (cells_ == headings_ ||
        std::ranges::all_of(cells_, [](const std::string& cell) { return cell.empty(); }))
      continue;
    if (cells_.size() == headings_.size()) return true;
    return file_->damage(
        fmt::format("it has {} fields, and there are {} headings", cells_.size(), headings_.size()),
        cells_.size() > headings_.size()
            ? fmt::format("leave out columns whose text may hold a '{}'", separator_)
            : "correct or remove the line");
  }
  return false;
}

Result<std::int64_t> LogTable::count(std::optional<std::size_t> column,
                                     std::optional<std::int64_t> blank) const {
  const std::string_view text = cell(column);
  if (text.empty() && blank) return *blank;
  // Tools that pass through floating point write "12.0".
  const auto number =
      parse_number<std::int64_t>(text.ends_with(".0") ? text.substr(0, text.size() - 2) : text);
  if (number && *number >= 0 && *number <= kLargestCount) return *number;
  return bad_cell(*column, "a whole number from 0");
}

tl::unexpected<Error> LogTable::bad_cell(std::size_t column, std::string_view expected) const {
  return file_->damage(
      fmt::format("{} is '{:.60}', which is not {}", headings_[column], cells_[column], expected));
}

}  // namespace gangway::sim
