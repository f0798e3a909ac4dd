#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/attempt.h"
#include "model/policy.h"
#include "model/request.h"

namespace gangway::sched {

// How much a job has of each resource that the policy limits or bills, in the units of Amount::count.
using Charge = std::vector<std::int64_t>;

// Numbers those resources.
class Meter {
 public:
  static constexpr std::uint32_t kCpuPlace = 0;
  static constexpr std::uint32_t kMemoryPlace = 1;

  explicit Meter(const Policy& policy);

  [[nodiscard]] std::size_t size() const { return names_.size(); }
  [[nodiscard]] const std::string& name(std::size_t place) const { return names_[place]; }
  // Of a resource that the policy names.
  [[nodiscard]] std::uint32_t place_of(const std::string& name) const;

  [[nodiscard]] Charge of(const Resources& resources, std::uint32_t nodes,
                          const std::vector<PoolCount>& pools) const;
  [[nodiscard]] Charge of(const std::vector<Slot>& slots, const std::vector<PoolCount>& pools) const;
  void add(const Resources& resources, Charge& charge) const;
  // Counts it also under the partition's flavours. `partition` may be kNone.
  [[nodiscard]] Charge in(std::uint32_t partition, Charge charge) const;
  // Thousandths of a billed hour for each hour.
  [[nodiscard]] std::int64_t billing(const Charge& charge, const std::vector<Rate>& rates,
                                     std::uint32_t factor) const;

 private:
  void add(std::string_view name, std::int64_t count, Charge& charge) const;

  std::vector<std::string> names_;
  // By partition: the places of a flavoured resource and of its plain one.
  std::vector<std::vector<std::pair<std::uint32_t, std::uint32_t>>> flavors_;
};

}  // namespace gangway::sched
