// Version 1 has a hierarchy for each controller. Making and removing a job's cgroups there costs more than
// starting the job, so they are kept and used again.

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "base/text.h"
#include "keeper/job_cgroups.h"

namespace gangway::keeper {
namespace {

constexpr std::size_t kMostSpares = 256;
// The kernel charges in batches and frees its own memory late, so even an idle cgroup shows a little. One
// with more holds page cache or files in memory, which must not count against the next job.
constexpr Bytes kMostLeftOver = 1_MiB;

// The cgroups of one controller. Each is set up once, for bounds that a text stands for.
class Hierarchy {
 public:
  struct Group {
    Cgroup cgroup;
    std::string bounds;
  };

  explicit Hierarchy(Cgroup top) : top_{std::move(top)} {}

  std::optional<Group> take_spare(const std::string& bounds) {
    const auto spare = std::ranges::find(spares_, bounds, &Group::bounds);
    if (spare == spares_.end()) return std::nullopt;
    Group group = std::move(*spare);
    spares_.erase(spare);
    return group;
  }

  template <class SetUp>
  Result<Group> make(std::string bounds, const SetUp& set_up) {
    Cgroup cgroup = top_.child(std::to_string(made_++));
    if (Result<> ready = cgroup.make().and_then([&] { return set_up(cgroup); }); !ready) {
      cgroup.remove();
      return fail(ready.error());
    }
    return Group{std::move(cgroup), std::move(bounds)};
  }

  template <class SetUp>
  Result<Group> take(std::string bounds, const SetUp& set_up) {
    if (std::optional<Group> spare = take_spare(bounds)) return std::move(*spare);
    return make(std::move(bounds), set_up);
  }

  void keep(Group group) {
    spares_.push_back(std::move(group));
    if (spares_.size() <= kMostSpares) return;
    spares_.front().cgroup.remove();
    spares_.erase(spares_.begin());
  }

 private:
  Cgroup top_;
  std::uint64_t made_ = 0;
  // The longest unused comes first.
  std::vector<Group> spares_;
};

class JobCgroupV1 final : public JobCgroup {
 public:
  explicit JobCgroupV1(const OwnCgroups& keepers) : keepers_{keepers} {}
  ~JobCgroupV1() override {
    for (auto& [hierarchy, group] : held_) {
      if (is_spent_) {
        group.cgroup.remove();
      } else {
        hierarchy->keep(std::move(group));
      }
    }
  }

  // Memory comes first, if at all.
  Result<> add(Hierarchy& hierarchy, Result<Hierarchy::Group> group) {
    if (!group) return fail(group.error());
    held_.emplace_back(&hierarchy, std::move(*group));
    return {};
  }
  void count_memory(Bytes limit) { memory_limit_ = limit; }

  // A thread that moves itself takes no lock that waits for the other CPUs, as a move by process id does.
  [[nodiscard]] Result<> join() const override {
    for (const auto& [hierarchy, group] : held_) {
      if (Result<> joined = group.cgroup.write("tasks", "0"); !joined) return joined;
    }
    return {};
  }

  [[nodiscard]] Result<> adopt(pid_t pid) const override {
    // Where the job has no cgroup of its own its tasks are in the keeper's, and not under the limits on
    // logins.
    for (const std::string* path : {&keepers_.cpuset, &keepers_.devices}) {
      if (!path->empty()) std::ignore = Cgroup{*path}.write("cgroup.procs", std::to_string(pid));
    }
    for (const auto& [hierarchy, group] : held_) {
      if (Result<> moved = group.cgroup.write("cgroup.procs", std::to_string(pid)); !moved) return moved;
    }
    return {};
  }

  [[nodiscard]] std::vector<pid_t> processes() const override {
    if (held_.empty()) return {};
    return held_.front().second.cgroup.processes();
  }

  MemoryUse memory() override {
    if (!memory_limit_) return {};
    const Cgroup& cgroup = held_.front().second.cgroup;
    const MemoryUse use{.peak = {cgroup.number("memory.max_usage_in_bytes")},
                        .kills = cgroup.counter("memory.oom_control", "oom_kill")};
    // The counts of kills and of refused charges are not reset.
    is_spent_ = use.kills != 0 || (memory_limit_->count != 0 && use.peak >= *memory_limit_);
    return use;
  }

 private:
  const OwnCgroups& keepers_;
  std::vector<std::pair<Hierarchy*, Hierarchy::Group>> held_;
  std::optional<Bytes> memory_limit_;
  bool is_spent_ = false;
};

class JobCgroupsV1 final : public JobCgroups {
 public:
  JobCgroupsV1(const OwnCgroups& own, const std::string& name) : own_{own} {
    memory_ = make_top("memory", own.memory, name, unenforced_.memory);
    if (memory_) counts_swap_ = tops_.back().has("memory.memsw.limit_in_bytes");
    devices_ = make_top("devices", own.devices, name, unenforced_.devices);
    cpuset_ = make_top("cpuset", own.cpuset, name, unenforced_.cpus);
    if (!cpuset_) return;
    // A new cpuset has neither CPUs nor memory nodes.
    const Cgroup parent{own.cpuset};
    memory_nodes_ = trim(parent.read("cpuset.mems"));
    if (const Result<> filled = set_cpus(tops_.back(), trim(parent.read("cpuset.cpus"))); !filled) {
      unenforced_.cpus = filled.error().text();
      cpuset_.reset();
    }
  }

  Result<std::unique_ptr<JobCgroup>> take(const wire::JobBounds& bounds) override {
    if (!memory_ && !cpuset_ && !devices_) return nullptr;
    auto job = std::make_unique<JobCgroupV1>(own_);
    Result<> added;
    if (memory_) {
      added = job->add(*memory_, take_memory(bounds.memory));
      job->count_memory(bounds.memory);
    }
    if (added && cpuset_ && !bounds.cpus.empty()) {
      const std::string list = bounds.cpus.to_string();
      added =
          job->add(*cpuset_, cpuset_->take(list, [&](const Cgroup& made) { return set_cpus(made, list); }));
    }
    if (added && devices_ && (!bounds.hidden_devices.empty() || !memory_))
      added = job->add(*devices_, take_devices(bounds.hidden_devices));
    if (!added) return fail(added.error());
    return job;
  }

 private:
  std::optional<Hierarchy> make_top(std::string_view controller, const std::string& own,
                                    const std::string& name, std::string& why_not) {
    const Cgroup top = Cgroup{own}.child(name);
    if (own.empty()) {
      why_not = fmt::format("the {} cgroup controller is not mounted", controller);
    } else if (std::ranges::find(tops_, top.path(), &Cgroup::path) != tops_.end()) {
      why_not = fmt::format("the {} cgroup controller is mounted together with another", controller);
    } else if (const Result<> made = top.make(); !made) {
      why_not = made.error().text();
    } else {
      tops_.push_back(top);
      return Hierarchy{top};
    }
    return std::nullopt;
  }

  [[nodiscard]] Result<> set_cpus(const Cgroup& cgroup, std::string_view list) const {
    return cgroup.write("cpuset.mems", memory_nodes_).and_then([&] {
      return cgroup.write("cpuset.cpus", list);
    });
  }

  [[nodiscard]] bool reset_memory(const Cgroup& cgroup) const {
    return cgroup.number("memory.usage_in_bytes") <= kMostLeftOver.count &&
           cgroup.write("memory.max_usage_in_bytes", "0") &&
           (!counts_swap_ || cgroup.write("memory.memsw.max_usage_in_bytes", "0"));
  }

  Result<Hierarchy::Group> take_memory(Bytes limit) {
    const std::string bytes = std::to_string(limit.count);
    while (std::optional<Hierarchy::Group> spare = memory_->take_spare(bytes)) {
      if (reset_memory(spare->cgroup)) return std::move(*spare);
      spare->cgroup.remove();
    }
    return memory_->make(bytes, [&](const Cgroup& made) -> Result<> {
      if (limit.count == 0) return {};
      return made.write("memory.limit_in_bytes", bytes).and_then([&] {
        return counts_swap_ ? made.write("memory.memsw.limit_in_bytes", bytes)
                            : made.write("memory.swappiness", "0");
      });
    });
  }

  Result<Hierarchy::Group> take_devices(const std::vector<DeviceNumber>& hidden) {
    std::vector<std::string> rules;
    rules.reserve(hidden.size());
    for (const DeviceNumber& device : hidden) {
      rules.push_back(
          fmt::format("{} {}:{} rwm", device.is_block ? 'b' : 'c', device.major_number, device.minor_number));
    }
    return devices_->take(join(rules, ","), [&](const Cgroup& made) -> Result<> {
      for (const std::string& rule : rules) {
        if (Result<> denied = made.write("devices.deny", rule); !denied) return denied;
      }
      return {};
    });
  }

  OwnCgroups own_;
  std::optional<Hierarchy> memory_;
  std::optional<Hierarchy> cpuset_;
  std::optional<Hierarchy> devices_;
  bool counts_swap_ = false;
  std::string memory_nodes_;
};

}  // namespace

std::unique_ptr<JobCgroups> open_cgroups_v1(const OwnCgroups& own, const std::string& name) {
  return std::make_unique<JobCgroupsV1>(own, name);
}

}  // namespace gangway::keeper
