#include "cli/map/job_log.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>

#include "base/text.h"
#include "cli/common/terminal.h"

namespace gangway::cli::map {
namespace {

constexpr std::string_view kHeading =
    "Seq\tHost\tStarttime\tJobRuntime\tSend\tReceive\tExitval\tSignal\tCommand\n";
constexpr std::size_t kColumns = 9;
constexpr std::size_t kBlockBytes = std::size_t{256} << 10U;

std::string path_in(std::string_view name) { return std::string{name.substr(name.starts_with('+') ? 1 : 0)}; }

double seconds_in(Duration length) { return std::chrono::duration<double>{length}.count(); }

std::optional<TaskResult> result_in(const std::vector<std::string_view>& columns) {
  if (columns.size() < kColumns) return std::nullopt;
  const auto length_in = [](std::string_view text) {
    const double seconds = parse_number<double>(trim(text)).value_or(0);
    return seconds > 0 && seconds < 1e12
               ? std::chrono::round<Duration>(std::chrono::duration<double>{seconds})
               : Duration{};
  };
  const auto task = parse_number<std::uint32_t>(trim(columns[0]));
  const auto code = parse_number<std::int32_t>(trim(columns[6]));
  const auto signal = parse_number<std::uint32_t>(trim(columns[7]));
  if (!task || !code || !signal) return std::nullopt;
  return TaskResult{.ended = {.task = *task,
                              .exit = {static_cast<std::uint32_t>(std::max(*code, 0)), *signal},
                              .start = Instant{length_in(columns[2])},
                              .run_time = length_in(columns[3]),
                              .timed_out = *code < 0},
                    .node = std::string{columns[1]}};
}

// A map that was killed may have left a part of a line.
void cut_unended_line(int file, off_t size) {
  char byte = '\n';
  off_t end = size;
  while (end > 0 && ::pread(file, &byte, 1, end - 1) == 1 && byte != '\n') --end;
  std::string rest(static_cast<std::size_t>(size - end), '\0');
  if (rest.empty() || ::pread(file, rest.data(), rest.size(), end) < 0) return;
  if (split(rest, '\t').size() >= kColumns || ::ftruncate(file, end) != 0) os::write_all(file, "\n");
}

}  // namespace

Result<> JobLog::open(std::string_view name, bool appends) {
  path_ = path_in(name);
  appends = appends || name.starts_with('+');
  const int flags = O_CREAT | O_APPEND | O_CLOEXEC | (appends ? O_RDWR : O_WRONLY | O_TRUNC);
  file_ = os::Descriptor{path_ == "-" ? ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                                      : ::open(path_.c_str(), flags, 0666)};
  if (!file_) return os::system_failure("cannot open the job log " + path_);
  const off_t size = appends && path_ != "-" ? ::lseek(file_.get(), 0, SEEK_END) : 0;
  if (size > 0) {
    cut_unended_line(file_.get(), size);
  } else {
    unwritten_ = kHeading;
  }
  return flush();
}

void JobLog::add(const TaskResult& result, std::string_view command) {
  const Ended& ended = result.ended;
  std::uint64_t received = 0;
  for (const Piece& piece : result.pieces) received += piece.is_error ? 0 : piece.size;
  unwritten_ += fmt::format("{}\t{}\t{:.3f}\t{:10.3f}\t0\t{}\t{}\t{}\t{}\n", ended.task, result.node,
                            seconds_in(ended.start.time_since_epoch()), seconds_in(ended.run_time), received,
                            ended.timed_out ? -1 : static_cast<int>(ended.exit.code), ended.exit.signal,
                            without_controls(command));
}

Result<> JobLog::flush() {
  if (unwritten_.empty() || os::write_all(file_.get(), std::exchange(unwritten_, {}))) return {};
  return os::system_failure("cannot write the job log " + path_);
}

Result<> copy_job_log(std::string_view name, Record& record) {
  const std::string path = path_in(name);
  if (::access(path.c_str(), F_OK) != 0 && errno == ENOENT) return {};
  RecordFile log;
  if (auto opened = log.open(path, false); !opened) return opened;
  std::uint64_t line_number = 0;
  std::string unread;
  for (std::uint64_t offset = 0; offset < log.size(); offset += kBlockBytes) {
    unread += log.read(offset, kBlockBytes);
    const std::vector<std::string_view> lines = split(unread, '\n');
    for (const std::string_view& line : lines) {
      const bool is_unended = &line == &lines.back();
      if (is_unended && offset + kBlockBytes < log.size()) break;
      ++line_number;
      const std::vector<std::string_view> columns = split(line, '\t');
      if (const auto result = result_in(columns)) {
        record.add_result(*result);
      } else if (!trim(line).empty() && !columns.front().ends_with("Seq") &&
                 !(is_unended && line_number > 1)) {
        return fail(
            Error{.place = fmt::format("{}:{}", path, line_number),
                  .problem = fmt::format("'{:.60}' is not a line of a job log", without_controls(line)),
                  .fix = "name the file that --joblog wrote, with its tabs"});
      }
    }
    unread.erase(0, unread.size() - lines.back().size());
    if (auto flushed = record.flush(); !flushed) return flushed;
  }
  return {};
}

}  // namespace gangway::cli::map
