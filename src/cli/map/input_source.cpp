#include "cli/map/input_source.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/rows.h"
#include "base/spoken.h"
#include "base/text.h"
#include "base/utf8.h"
#include "cli/common/terminal.h"

namespace gangway::cli::map {
namespace {

constexpr std::size_t kBlockBytes = std::size_t{16} << 10U;
// Linux passes no longer argument to a program.
constexpr std::size_t kLongestInput = (std::size_t{128} << 10U) - 1;
constexpr std::string_view kBlanks = " \t";

// As --colsep takes it. Spreadsheets in many countries save "CSV" with semicolons.
std::string_view likelier_separator(std::string_view line, std::size_t columns) {
  const auto gives_more = [&](char sign) { return cells_of(line, sign).value_or(Words{}).size() > columns; };
  if (gives_more(';')) return ";";
  return gives_more('\t') ? R"(\t)" : "";
}

}  // namespace

Result<Source> Source::of_file(const std::string& path, const InputFormat& format) {
  Source source;
  source.name_ = path == "-" ? "standard input" : path;
  source.format_ = format;
  source.file_ = os::Descriptor{path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                            : ::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  struct stat status{};
  if (!source.file_ || ::fstat(source.file_.get(), &status) != 0)
    return os::system_failure("cannot read " + source.name_);
  source.is_stream_ = !S_ISREG(status.st_mode);
  if (::isatty(source.file_.get()) == 1)
    advise("gangway map", "reading inputs from the terminal, one on each line; Ctrl-D ends them");
  if (auto compiled = source.compile_column_separator(); !compiled) return fail(compiled.error());
  return source;
}

Result<Source> Source::of_words(const Words& words, const InputFormat& format) {
  Source source;
  source.format_ = format;
  if (auto compiled = source.compile_column_separator(); !compiled) return fail(compiled.error());
  for (const std::string& word : words) source.rows.push_back(source.columns_of(word));
  return source;
}

Result<> Source::compile_column_separator() {
  if (format_.is_csv) {
    if (format_.column_separator.empty()) format_.column_separator.push_back(',');
    if (format_.column_separator.size() == 1) return {};
    return fail(Error{
        .place = "--colsep",
        .problem = fmt::format("'{:.80}' is not one character, as --csv needs", format_.column_separator),
        .fix = R"(write it like ';' or '\t')"});
  }
  // --header alone means a table with tabs.
  const std::string pattern =
      format_.column_separator.empty() && format_.has_header ? "\t" : format_.column_separator;
  if (pattern.empty()) return {};
  // A single character is meant as itself, even | or a full stop.
  const bool is_special =
      pattern.size() == 1 && contains(std::string_view{R"(|.+*?^$([{\)"}, pattern.front());
  auto compiled = std::make_unique<regex_t>();
  const bool is_valid =
      ::regcomp(compiled.get(), ((is_special ? "\\" : "") + pattern).c_str(), REG_EXTENDED) == 0;
  if (is_valid) {
    column_separator_ = {compiled.release(), [](regex_t* expression) {
                           ::regfree(expression);
                           delete expression;
                         }};
  }
  if (is_valid && ::regexec(column_separator_.get(), "", 0, nullptr, 0) != 0) return {};
  return fail(
      Error{.place = "--colsep",
            .problem = fmt::format("'{:.80}' is not a regular expression for one character or more", pattern),
            .fix = R"(write it like , or '\t' or ' +')"});
}

std::string_view Source::trimmed(std::string_view line) const {
  if (contains(format_.trimmed_ends, 'r')) line = line.substr(0, line.find_last_not_of(kBlanks) + 1);
  if (contains(format_.trimmed_ends, 'l'))
    line.remove_prefix(std::min(line.find_first_not_of(kBlanks), line.size()));
  return line;
}

Words Source::columns_of(std::string_view line) const {
  if (format_.is_csv)
    return cells_of(line, format_.column_separator.front()).value_or(Words{std::string{line}});
  if (!column_separator_) return {std::string{trimmed(line)}};
  const std::string text{line};
  Words columns;
  std::size_t at = 0;
  for (regmatch_t match{};
       ::regexec(column_separator_.get(), text.c_str() + at, 1, &match, at == 0 ? 0 : REG_NOTBOL) == 0 &&
       match.rm_eo > 0;
       at += static_cast<std::size_t>(match.rm_eo)) {
    columns.emplace_back(trim(line.substr(at, static_cast<std::size_t>(match.rm_so))));
  }
  columns.emplace_back(trim(line.substr(at)));
  return columns;
}

tl::unexpected<Error> Source::refuse_line(std::string problem, std::string fix) const {
  return fail(Error{.place = fmt::format("{}:{}", name_, lines_ + 1),
                    .problem = std::move(problem),
                    .fix = std::move(fix)});
}

Result<> Source::read() {
  const std::size_t before = unread_.size();
  unread_.resize(before + kBlockBytes);
  const ssize_t count = ::read(file_.get(), &unread_[before], kBlockBytes);
  unread_.resize(before + static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  if (count < 0 && (errno == EINTR || errno == EAGAIN)) return {};
  Result<> outcome = count < 0 ? os::system_failure("cannot read " + name_) : Result<>{};
  if (count <= 0) file_.close();
  if (outcome) outcome = check_beginning().and_then([&] { return cut_lines(); });
  if (outcome && !open_row_.empty() && (!file_ || open_row_.size() > kLongestInput)) {
    lines_ = open_row_line_ - 1;
    outcome = refuse_line("a quote is not closed", "close it, or write two inside quotes for one");
  }
  if (!outcome) file_.close();
  return outcome;
}

Result<> Source::check_beginning() {
  if (lines_ != 0 || !is_marked_as_utf16(unread_)) return {};
  return refuse_line("it is saved as UTF-16",
                     "save it as UTF-8, or convert it with iconv -f UTF-16 -t UTF-8");
}

Result<> Source::cut_lines() {
  const std::string ends = format_.separator ? std::string(1, *format_.separator) : "\r\n";
  std::string_view rest = unread_;
  for (std::size_t end = 0; (end = rest.find_first_of(ends)) != std::string_view::npos;
       rest.remove_prefix(end + 1)) {
    const bool ends_same_line = follows_carriage_return_ && end == 0 && rest.front() == '\n';
    follows_carriage_return_ = rest[end] == '\r';
    if (ends_same_line) continue;
    if (auto added = add_line(rest.substr(0, end)); !added) return added;
  }
  unread_.erase(0, unread_.size() - rest.size());
  if (unread_.empty() || (file_ && unread_.size() <= kLongestInput)) return {};
  // As in `echo a,b | gangway map -d ,`.
  while (format_.separator.value_or('\0') != '\0' && (unread_.ends_with('\n') || unread_.ends_with('\r')))
    unread_.pop_back();
  return add_line(unread_);
}

Result<> Source::add_line(std::string_view line) {
  if (contains(line, '\0')) {
    return refuse_line("it has a zero byte, which no argument can have",
                       "use -0 if such bytes end the inputs, or save the file as UTF-8 if it is UTF-16");
  }
  if (line.size() > kLongestInput) {
    return refuse_line(fmt::format("it is longer than the {} bytes that an argument can be", kLongestInput),
                       "put such input in files, and list their names");
  }
  // Files that were joined end to end have one each.
  if (lines_ == 0 || !format_.separator) line = without_byte_order_mark(line);
  ++lines_;
  std::optional<Words> columns = format_.is_csv ? take_csv_row(line) : columns_of(line);
  if (!columns) return {};
  const auto is_empty = [&](std::string_view text) {
    return (format_.separator ? text : trim(text)).empty();
  };
  const bool is_blank = std::ranges::all_of(*columns, is_empty);
  if (!is_blank && !has_warned_) warn_of_slips(line, *columns);
  if (format_.keeps_empty || !is_blank) rows.push_back(std::move(*columns));
  return {};
}

std::optional<Words> Source::take_csv_row(std::string_view line) {
  const bool goes_on = !open_row_.empty();
  if (!goes_on) open_row_line_ = lines_;
  open_row_.append(goes_on ? "\n" : "") += line;
  if (goes_on && std::ranges::count(line, '"') % 2 == 0) return std::nullopt;
  std::optional<Words> cells = cells_of(open_row_, format_.column_separator.front());
  if (cells) open_row_.clear();
  return cells;
}

// Each of these may be meant, so the tasks run all the same.
void Source::warn_of_slips(std::string_view line, const Words& columns) {
  const auto warn = [&](std::string_view slip) {
    print_error(fmt::format("gangway map: {}:{}: '{:.80}' {}", name_, lines_, line, slip));
    has_warned_ = true;
  };
  if (format_.has_header && headings_ == 0) headings_ = columns.size();
  const bool is_table = column_separator_ || format_.is_csv;
  if (column_separator_ &&
      std::ranges::any_of(columns, [](const auto& text) { return text.starts_with('"'); })) {
    warn(
        "has quotes, which are passed on and hide no separator; add --csv to read it as a spreadsheet would");
  } else if (const auto other = format_.is_csv && lines_ == 1 ? likelier_separator(line, columns.size()) : "";
             !other.empty()) {
    warn(fmt::format("has {}; if another sign parts them, add --colsep '{}'",
                     counted(std::ssize(columns), "column"), other));
  } else if (format_.has_header && columns.size() != headings_) {
    warn(fmt::format("has {}, and the header has {}", counted(std::ssize(columns), "column"), headings_));
  } else if (!is_table && !format_.separator && format_.trimmed_ends.empty() &&
             contains(kBlanks, line.back())) {
    // A file's name may end in a blank, and an editor may have left one that nobody sees.
    warn("ends in a blank, which is passed on; add --trim r to drop such blanks, or --trim n to keep them");
  }
}

}  // namespace gangway::cli::map
