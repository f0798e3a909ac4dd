#pragma once

#include <map>
#include <optional>
#include <vector>

#include "cli/map/inputs.h"
#include "cli/map/record.h"

namespace gangway::cli::map {

struct Task {
  Row row;
  std::uint32_t failed_tries = 0;
  // No node has been given it in this run.
  bool is_new = true;
};

// The tasks that have yet to be handed out. They wait in the record, and cost a bit each at most.
class Backlog {
 public:
  // `inputs` is null if the record has all that there will be.
  Backlog(Record& record, Inputs* inputs);

  // Leaves out what the record has a result for, or only what succeeded. Call it before anything else.
  Result<> leave_out_ended(bool only_succeeded);

  // Reads files whole. Of a pipe, it waits for one task and then for a moment more.
  Result<> read_beginning();
  // To wait on before `read`. Negative if nothing is wanted.
  [[nodiscard]] int descriptor() const;
  void read();

  // The lowest number first. Empty if there is none for now.
  std::optional<Task> take();
  void put_back(Task task);

  [[nodiscard]] bool is_empty() const { return taken_ == total_ && put_back_.empty(); }
  // Of this run, so far.
  [[nodiscard]] std::uint64_t total() const { return total_; }
  [[nodiscard]] std::uint64_t left_out() const { return rows_ - total_; }
  [[nodiscard]] bool may_grow() const { return inputs_ != nullptr && !inputs_->has_ended(); }
  // The record has the input to its end.
  [[nodiscard]] bool is_whole() const { return is_whole_; }
  // Why no more can be read.
  [[nodiscard]] const std::optional<Error>& failure() const { return failure_; }

 private:
  [[nodiscard]] bool is_left_out(TaskNumber task) const { return task < left_out_.size() && left_out_[task]; }
  void count_row();

  Record& record_;
  Inputs* inputs_;
  FrameCursor cursor_;
  std::vector<bool> left_out_;
  std::map<TaskNumber, Task> put_back_;
  std::uint64_t rows_ = 0;
  std::uint64_t total_ = 0;
  std::uint64_t taken_ = 0;
  bool is_whole_ = false;
  std::optional<Error> failure_;
};

}  // namespace gangway::cli::map
