#pragma once

// The job that a map's tasks run in: the one that it was started in, or one of its own.

#include <optional>
#include <string>
#include <vector>

#include "cli/map/screen.h"
#include "cli/map/settings.h"
#include "cli/slurm/submit_process.h"
#include "client/client.h"

namespace gangway::cli::map {

struct Need {
  const Settings& settings;
  const Plan& plan;
  // The record's directory.
  const std::string& record;
  // More at once would be idle.
  std::uint64_t most_tasks = 0;
};

class Allocation {
 public:
  Allocation(HeldSignals& signals, Screen& screen) : signals_{signals}, screen_{screen} {}

  // Waits for a job if it must, and starts a worker on each node. A signal fails it, and sets `signal()`.
  Result<StartedStep> start(const Need& need);
  // How many tasks each of the step's nodes runs at once.
  [[nodiscard]] const std::vector<std::uint32_t>& slots() const { return slots_; }
  [[nodiscard]] int signal() const { return signal_; }
  [[nodiscard]] bool is_own() const { return is_own_; }
  // What `gangway retry` takes: "12" or "12.0". Empty while there is no job.
  [[nodiscard]] const std::string& label() const { return label_; }

  // A job of its own lasts only while its client is connected. Call `tend` when `descriptor` can be read or
  // is negative, and then again soon.
  [[nodiscard]] bool needs_tending() const { return is_watching_; }
  [[nodiscard]] int descriptor() const { return is_watching_ ? watch_.descriptor() : -1; }
  void tend();

  // It has been warned that another job is to have its place.
  [[nodiscard]] bool is_displaced() const;

  // Ends a job of its own. With no status it is cancelled.
  void release(std::optional<std::uint32_t> status);

 private:
  Result<> obtain(const Need& need);
  Result<bool> submit_and_wait(JobSpec spec, const Need& need);
  Result<> await(Client& client);

  HeldSignals& signals_;
  Screen& screen_;
  Client watch_;
  Job job_;
  std::vector<std::uint32_t> slots_;
  std::string label_;
  int signal_ = 0;
  bool is_own_ = false;
  bool is_watching_ = false;
};

}  // namespace gangway::cli::map
