#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "agent/strays.h"
#include "net/loop.h"

namespace gangway::agent {

// Looks for strays at intervals and on demand, on another thread.
class StrayWatch {
 public:
  StrayWatch(net::Loop& loop, const Options& options, std::function<void()> on_change);

  void watch(const NodeLayout& layout, const HealthChecks& checks);
  // After a look that begins after this call, and after `on_change` if that found any.
  void look(std::function<void()> then);
  [[nodiscard]] const std::vector<Stray>& strays() const { return strays_; }

 private:
  void begin();
  void end(std::vector<Stray> found, Duration took);
  void release(std::vector<std::function<void()>>& waiting);

  net::Loop& loop_;
  // Empty where nodes share a machine.
  std::string keeper_pid_file_;
  std::function<void()> on_change_;
  StraySearch search_;
  std::vector<Stray> strays_;
  std::vector<std::function<void()>> current_;
  std::vector<std::function<void()>> next_;
  bool is_looking_ = false;
  bool hangs_ = false;
  // The next look, or the deadline of the present one.
  net::Timer timer_;
};

}  // namespace gangway::agent
