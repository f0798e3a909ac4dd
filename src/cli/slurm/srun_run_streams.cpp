#include "cli/slurm/srun_run_streams.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/text.h"
#include "os/files.h"
#include "wire/stream_messages.h"

namespace gangway::cli {
namespace {

using slurm::Stream;
using Route = slurm::StreamRoute::Kind;

// A longer line is written in pieces.
constexpr std::size_t kLongestHeldLine = 65536;
constexpr int kMillisecondsForStalledReader = 1000;

std::vector<slurm::TaskPlace> places_of(const Step& step) {
  std::vector<slurm::TaskPlace> places;
  for (std::uint32_t slot = 0; slot < step.ranks.size(); ++slot) {
    step.ranks[slot].for_each([&](std::uint32_t rank) {
      places.push_back(
          {.step = step.key.step, .node = step.slots[slot].node, .node_index = slot, .rank = rank});
    });
  }
  return places;
}

os::Descriptor open_for_output(const std::string& path, bool append) {
  // Always appending keeps the writers of one file from overwriting each other.
  const int flags = O_WRONLY | O_CREAT | O_APPEND | O_NOCTTY | O_CLOEXEC | (append ? 0 : O_TRUNC);
  int file = ::open(path.c_str(), flags, 0666);
  if (file < 0 && errno == ENOENT && os::make_directories(os::parent_directory(path), 0777))
    file = ::open(path.c_str(), flags, 0666);
  return os::Descriptor{file};
}

// Slurm's words, then the path that it leaves out.
tl::unexpected<Error> cannot_open(std::string_view stream, const std::string& path) {
  auto failure = os::system_failure(fmt::format("Could not open {} file", stream));
  failure.value().problem += fmt::format(" ({})", path);
  return failure;
}

}  // namespace

TaskOutput::TaskOutput(const StartedStep& started, const SrunSettings& settings, Handlers handlers)
    : started_{started},
      has_labels_{settings.label && !has_terminal(started.step)},
      holds_lines_{!settings.unbuffered && !has_terminal(started.step) &&
                   total_tasks(started.step.slots) > 1},
      handlers_{std::move(handlers)},
      sources_(total_tasks(started.step.slots)),
      label_width_{std::to_string(sources_.size() - 1).size()} {}

Result<int> TaskOutput::destination_of(Stream stream, const slurm::TaskPlace& place) {
  const Program& program = started_.step.spec->program;
  const slurm::StreamRoute route = slurm::route_stream(started_.job, program, stream, place);
  if (route.kind == Route::Srun) return stream == Stream::Error ? STDERR_FILENO : STDOUT_FILENO;
  // The node's own words about a task that has no standard error still reach the user.
  if (route.kind != Route::FileAtSrun) return stream == Stream::Error ? STDERR_FILENO : -1;
  os::Descriptor& file = files_[route.path];
  if (!file) file = open_for_output(route.path, program.append);
  if (!file) return cannot_open(stream == Stream::Error ? "stderr" : "stdout", route.path);
  return file.get();
}

Result<> TaskOutput::open() {
  for (const slurm::TaskPlace& place : places_of(started_.step)) {
    for (const Stream stream : {Stream::Output, Stream::Error}) {
      const Result<int> destination = destination_of(stream, place);
      if (!destination) return fail(destination.error());
      sources_.at(place.rank)[stream == Stream::Error ? 1 : 0].destination = *destination;
    }
  }
  return {};
}

void TaskOutput::write(std::uint32_t rank, bool is_error, std::string_view bytes) {
  if (rank >= sources_.size()) return;
  Source& source = sources_[rank][is_error ? 1 : 0];
  if (!holds_lines_) return put(rank, source, bytes);
  source.held += bytes;
  std::size_t whole = source.held.rfind('\n') + 1;
  if (source.held.size() - whole > kLongestHeldLine) whole = source.held.size();
  put(rank, source, std::string_view{source.held}.substr(0, whole));
  source.held.erase(0, whole);
}

void TaskOutput::end_task(std::uint32_t rank) {
  if (rank >= sources_.size()) return;
  for (Source& source : sources_[rank]) {
    // The next label must begin a line.
    if (has_labels_ && (source.is_in_line || !source.held.empty())) source.held += '\n';
    put(rank, source, std::exchange(source.held, {}));
  }
}

void TaskOutput::put(std::uint32_t rank, Source& source, std::string_view bytes) {
  if (!has_labels_) return write_out(source.destination, bytes);
  const std::string label = fmt::format("{:>{}}: ", rank, label_width_);
  std::string labelled;
  while (!bytes.empty()) {
    const std::string_view line = bytes.substr(0, std::min(bytes.find('\n'), bytes.size() - 1) + 1);
    if (!source.is_in_line) labelled += label;
    labelled += line;
    source.is_in_line = !line.ends_with('\n');
    bytes.remove_prefix(line.size());
  }
  write_out(source.destination, labelled);
}

void TaskOutput::write_out(int destination, std::string_view bytes) {
  if (destination < 0 || contains(broken_, destination)) return;
  while (!bytes.empty()) {
    const ssize_t count = ::write(destination, bytes.data(), bytes.size());
    int error = count < 0 && errno != EINTR && errno != EAGAIN ? errno : 0;
    if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
    pollfd room{.fd = destination, .events = POLLOUT};
    for (int ready = 0; error == 0 && !bytes.empty() && ready <= 0;) {
      const bool is_patient = handlers_.on_interrupt();
      ready = ::poll(&room, 1, is_patient ? -1 : kMillisecondsForStalledReader);
      if (ready == 0) error = EPIPE;
    }
    if (error == 0) continue;
    broken_.push_back(destination);
    return handlers_.on_broken(error);
  }
}

Result<> TaskInput::open(const StartedStep& started) {
  for (const slurm::TaskPlace& place : places_of(started.step)) {
    const auto route = slurm::route_stream(started.job, started.step.spec->program, Stream::Input, place);
    if (route.kind == Route::Srun) {
      fd_ = STDIN_FILENO;
    } else if (route.kind == Route::FileAtSrun) {
      file_ = os::Descriptor{::open(route.path.c_str(), O_RDONLY | O_NOCTTY | O_CLOEXEC)};
      if (!file_) return cannot_open("stdin", route.path);
      fd_ = file_.get();
    }
    if (fd_ >= 0) break;
  }
  is_terminal_ = fd_ >= 0 && ::isatty(fd_) == 1;
  return {};
}

bool TaskInput::is_in_background() const {
  const pid_t foreground = is_terminal_ && fd_ >= 0 ? ::tcgetpgrp(fd_) : -1;
  return foreground > 0 && foreground != ::getpgrp();
}

int TaskInput::descriptor() const {
  return held_.size() >= wire::stream::kWindowBytes || is_in_background() ? -1 : fd_;
}

void TaskInput::read() {
  if (descriptor() < 0) return;
  std::array<char, 65536> block;  // NOLINT(*-member-init)
  const ssize_t count =
      ::read(fd_, block.data(), std::min(block.size(), wire::stream::kWindowBytes - held_.size()));
  if (count > 0) {
    held_.append(block.data(), static_cast<std::size_t>(count));
  } else if (count == 0 || (errno != EINTR && errno != EAGAIN)) {
    close();
  }
}

void TaskInput::release_up_to(std::uint64_t offset) {
  if (offset <= offset_) return;
  held_.erase(0, offset - offset_);
  offset_ = offset;
}

}  // namespace gangway::cli
