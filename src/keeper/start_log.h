#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/result.h"
#include "keeper/processes.h"
#include "model/node_orders.h"
#include "os/descriptor.h"

namespace gangway::keeper {

// What the keeper has started, and how each ended, until it is told to forget.
//
// There are two files, filled with zeros in advance, so a sync has no metadata to write and a full disk
// leaves room for the exit of every start. One is in use: a snapshot, then changes. When it is full, a new
// snapshot goes to the other, under the next generation's number.
class StartLog {
 public:
  struct Start {
    StepKey key;
    Mark mark{};
  };
  // Stored: add at the end.
  struct Record {
    std::uint64_t generation = 0;
    // Only in a snapshot.
    std::string spool_id;
    std::vector<Start> starts;
    std::vector<StepExited> exits;
    std::vector<StepKey> forgotten;
  };
  static constexpr std::size_t kLongestStartError = 1000;

  static Result<StartLog> open(const std::string& directory);

  // Names this log. A new one gets a new name.
  [[nodiscard]] const std::string& spool_id() const { return spool_id_; }
  [[nodiscard]] const std::map<StepKey, Mark>& running() const { return running_; }
  [[nodiscard]] const std::map<StepKey, StepExited>& exited() const { return exited_; }
  [[nodiscard]] bool knows(const StepKey& key) const {
    return running_.contains(key) || exited_.contains(key);
  }

  // Fails if there is no room for it and its exit.
  Result<> add_start(const StepKey& key, Mark mark);
  void add_exit(StepExited exit);
  // Only a step that has exited.
  void forget(const StepKey& key);

  // Makes the changes outlive this process. After a failure the next call tries again.
  Result<> write();
  // And a power cut.
  Result<> sync();
  // Sets the disk to work, so that the next `sync` has less to wait for. That one tells of any failure.
  void begin_sync();

 private:
  StartLog() = default;
  void apply(const Record& record);
  Result<> grow(std::size_t bytes);
  Result<> write_snapshot();

  std::array<std::string, 2> paths_;
  std::array<os::Descriptor, 2> files_;
  std::size_t capacity_ = 0;
  std::size_t active_ = 0;
  std::size_t end_ = 0;
  std::uint64_t generation_ = 0;
  bool needs_snapshot_ = true;
  Record changes_;

  std::string spool_id_;
  std::map<StepKey, Mark> running_;
  std::map<StepKey, StepExited> exited_;
};

}  // namespace gangway::keeper
