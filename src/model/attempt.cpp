#include "model/attempt.h"

#include <algorithm>

namespace gangway {

Resources total_resources(const std::vector<Slot>& slots) {
  Resources total;
  for (const Slot& slot : slots) total += slot.resources;
  return total;
}

std::uint32_t total_tasks(const std::vector<Slot>& slots) {
  std::uint32_t total = 0;
  for (const Slot& slot : slots) total += slot.tasks;
  return total;
}

std::vector<std::string> node_names(const std::vector<Slot>& slots) {
  std::vector<std::string> names;
  for (const Slot& slot : slots) {
    // Slots of different groups on one node stand together.
    if (names.empty() || names.back() != slot.node) names.push_back(slot.node);
  }
  return names;
}

Usage& Usage::operator+=(const Usage& other) {
  user_cpu += other.user_cpu;
  system_cpu += other.system_cpu;
  peak_memory = std::max(peak_memory, other.peak_memory);
  read.count += other.read.count;
  written.count += other.written.count;
  peak_job_memory = std::max(peak_job_memory, other.peak_job_memory);
  gpu_time += other.gpu_time;
  peak_gpu_memory = std::max(peak_gpu_memory, other.peak_gpu_memory);
  peak_address_space = std::max(peak_address_space, other.peak_address_space);
  session = std::max(session, other.session);
  return *this;
}

}  // namespace gangway
