#include "cli/map/backlog.h"

#include <poll.h>

#include "os/clock.h"

namespace gangway::cli::map {
namespace {

constexpr std::size_t kBlockBytes = std::size_t{64} << 10U;
// A pipe is read far ahead, so that a retry has all of it. But it may never end.
constexpr std::uint64_t kMostBytesAhead = std::uint64_t{64} << 20U;
// A job is no wider than its count of tasks, if that is known by then.
constexpr Duration kTimeToCountTasks{200};
constexpr std::uint64_t kEnoughToSizeJob = 20'000;

}  // namespace

Backlog::Backlog(Record& record, Inputs* inputs)
    : record_{record}, inputs_{inputs}, cursor_{record.inputs, 0, kBlockBytes} {}

Result<> Backlog::leave_out_ended(bool only_succeeded) {
  const std::uint64_t end = record_.each_result([&](const TaskResult& result, std::uint64_t /*offset*/) {
    const Ended& ended = result.ended;
    if (ended.task >= left_out_.size()) left_out_.resize(ended.task + 1);
    left_out_[ended.task] = only_succeeded ? ended.ok() : !ended.was_stopped;
  });
  if (inputs_ == nullptr) is_whole_ = record_.each_input([this](const Row&) { count_row(); });
  // A result that was written in part would hide all that follow it.
  return record_.results.cut_at(end);
}

void Backlog::count_row() {
  if (!is_left_out(++rows_)) ++total_;
}

int Backlog::descriptor() const {
  return may_grow() && record_.inputs.size() - cursor_.offset() < kMostBytesAhead ? inputs_->descriptor()
                                                                                  : -1;
}

void Backlog::read() {
  const Result<> read = inputs_->read([this](Words values) {
    count_row();
    record_.add_input({rows_, std::move(values)});
  });
  if (!read) failure_ = read.error();
  is_whole_ = read && inputs_->has_ended();
  if (is_whole_) record_.end_inputs();
}

Result<> Backlog::read_beginning() {
  if (inputs_ == nullptr) return {};
  Duration give_up = kUnlimited;
  do {
    if (pollfd watched{.fd = inputs_->descriptor(), .events = POLLIN}; watched.fd >= 0) {
      const Duration now = os::monotonic_now();
      if (total_ > 0) give_up = std::min(give_up, now + kTimeToCountTasks);
      if (total_ >= kEnoughToSizeJob || now >= give_up) break;
      if (::poll(&watched, 1, total_ == 0 ? -1 : static_cast<int>((give_up - now).count())) <= 0) continue;
    }
    read();
    if (auto flushed = record_.flush(); !flushed) return flushed;
  } while (may_grow());
  return failure_ ? fail(*failure_) : Result<>{};
}

std::optional<Task> Backlog::take() {
  if (!put_back_.empty()) return std::move(put_back_.extract(put_back_.begin()).mapped());
  while (taken_ < total_) {
    std::optional<Row> row = cursor_.next<Row>();
    if (!row) {
      failure_ =
          Error{.fault = Fault::System, .problem = "cannot read the inputs back from " + record_.directory()};
      taken_ = total_;
    } else if (!is_left_out(row->task)) {
      ++taken_;
      return Task{.row = std::move(*row)};
    }
  }
  return std::nullopt;
}

void Backlog::put_back(Task task) {
  task.is_new = false;
  const TaskNumber number = task.row.task;
  put_back_.emplace(number, std::move(task));
}

}  // namespace gangway::cli::map
