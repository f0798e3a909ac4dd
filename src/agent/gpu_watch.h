#pragma once

#include <functional>
#include <future>
#include <set>
#include <string>
#include <vector>

#include "agent/devices.h"
#include "net/loop.h"
#include "wire/keeper_messages.h"

namespace gangway::agent {

// Asks the GPUs' driver how they are and how busy. A sick GPU can hang its caller, so other threads ask.
class GpuWatch {
 public:
  GpuWatch(net::Loop& loop, std::function<void(wire::GpuSamples)> on_samples);

  // By their numbers.
  void watch(std::vector<Device> gpus) { gpus_ = std::move(gpus); }
  // What is wrong with the first that has a fault; empty if none has.
  std::string check();

  // Samples are taken while any step has GPUs.
  void add_user(const StepKey& key);
  void remove_user(const StepKey& key) { users_.erase(key); }
  void remove_users() { users_.clear(); }

 private:
  void sample();
  void collect();

  std::function<void(wire::GpuSamples)> on_samples_;
  std::vector<Device> gpus_;
  std::set<StepKey> users_;
  std::future<std::string> fault_;
  std::future<wire::GpuSamples> samples_;
  bool is_sampling_ = false;
  net::Timer timer_;
};

}  // namespace gangway::agent
