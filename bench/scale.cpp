// How the core scales: a full cluster with a long queue, in which each job that starts is followed by a new
// one. It measures this thread's CPU time, so other work on the machine disturbs it little.

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>
#include <queue>
#include <random>

#include "base/text.h"
#include "os/huge_pages.h"
#include "sim/replay.h"

namespace gangway {
namespace {

using std::chrono::minutes;
using std::chrono::seconds;

constexpr std::string_view kUsage = R"(Usage: gangway-scale [NODES [SHAPES-PER-ACCOUNT [RACK]]]

Measures the scheduler with NODES mixed nodes (default 100000), a hundredth as many accounts and shapes of job,
and ten times as many waiting jobs. Each account submits SHAPES-PER-ACCOUNT of the shapes (default all).
With RACK, so many nodes make a placement set, and jobs wait for one. Prints one line of JSON.
)";

constexpr std::array kLimits{minutes{30}, minutes{60}, minutes{240}, minutes{720}};

double cpu_seconds() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

struct Hardware {
  std::string label;
  // Of every twenty nodes.
  std::uint32_t share;
  std::int64_t cpus;
  std::uint64_t gibibytes;
  std::string model;
  std::int64_t gpus;
};

class Bench {
 public:
  Bench(std::uint32_t nodes, std::uint32_t shapes_each, std::uint32_t rack)
      : size_{nodes}, shapes_each_{shapes_each} {
    add_nodes();
    if (rack > 0) add_racks(rack);
    add_accounts();
    for (std::uint32_t index = 0; index < size_ / 100; ++index) shapes_.push_back(new_shape(index));
    cluster_ = sim::make_cluster(policy_, nodes_, now_).value();
  }

  void run() {
    // Until the nodes are full and so many wait; then for a time, until the ends have spread out.
    for (; submitted_ - placements_ < queue_; settle()) {
      for (std::uint32_t count = 0; count < size_ / 10; ++count) submit();
    }
    const Instant warm = now_ + minutes{30};
    while (now_ < warm) step();

    const double began = cpu_seconds();
    const double fill_tick = std::exchange(longest_tick_, 0);
    const std::uint64_t before = placements_;
    while (placements_ - before < 200'000) step();
    const double rate = static_cast<double>(placements_ - before) / (cpu_seconds() - began);

    std::int64_t used = 0;
    std::int64_t all = 0;
    for (const NodeView& node : cluster_->describe().nodes) {
      used += node.allocated.cpus.thousandths;
      all += node.node.spec.capacity.cpus.thousandths;
    }
    rusage usage{};
    ::getrusage(RUSAGE_SELF, &usage);
    fmt::print(
        R"({{"nodes": {}, "accounts": {}, "shapes": {}, "waiting": {}, "running": {}, "cpus_in_use": {:.3f}, )"
        R"("placements_per_s": {:.0f}, "longest_pass_ms": {:.1f}, "longest_pass_while_filling_ms": {:.1f}, "peak_memory_mb": {}}})"
        "\n",
        size_, callers_.size(), shapes_.size(), cluster_->select({.states = {State::Pending}}).size(),
        ends_.size(), static_cast<double>(used) / static_cast<double>(all), rate, longest_tick_ * 1000,
        fill_tick * 1000, usage.ru_maxrss * 1024 / 1'000'000);
  }

 private:
  std::uint64_t below(std::uint64_t bound) { return random_() % bound; }

  void add_nodes() {
    const std::array<Hardware, 5> kinds{{{"old", 6, 32, 128, "", 0},
                                         {"new", 8, 64, 256, "", 0},
                                         {"fat", 2, 96, 1024, "", 0},
                                         {"a100", 2, 64, 512, "a100", 4},
                                         {"h100", 2, 96, 1024, "h100", 8}}};
    for (const Hardware& kind : kinds) {
      NodeSettings& settings = policy_.nodes.emplace_back(
          NodeSettings{.labels = {kind.label}, .priority = kind.label == "fat" ? -1 : 0});
      for (std::uint32_t index = 0; index < size_ / 20 * kind.share; ++index) {
        NodeSpec& node =
            nodes_.emplace_back(NodeSpec{.name = fmt::format("{}-{}", kind.label, index),
                                         .capacity = {Quantity::of(kind.cpus), {kind.gibibytes << 30U}}});
        if (kind.gpus > 0) node.capacity.devices = {{std::string{kGpu}, kind.model, Quantity::of(kind.gpus)}};
        settings.names.push_back(node.name);
      }
    }
  }

  void add_racks(std::uint32_t rack) {
    Placement& placement = policy_.placement;
    placement.when_sets_are_full = WhenSetsAreFull::Wait;
    for (std::size_t index = 0; index < nodes_.size(); ++index) {
      if (index % rack == 0) placement.sets.push_back({fmt::format("rack{}", index / rack)});
      placement.sets.back().nodes.push_back(nodes_[index].name);
    }
  }

  // Ten departments with the accounts under them, each with one user.
  void add_accounts() {
    for (std::uint32_t index = 0; index < 10; ++index)
      policy_.accounts.push_back({.name = fmt::format("d{}", index), .weight = 1 + index % 3});
    for (std::uint32_t index = 0; index < size_ / 100; ++index) {
      const Caller& caller = callers_.emplace_back(Caller{.user = {.name = fmt::format("u{}", index)}});
      policy_.accounts.push_back(
          {.name = fmt::format("a{}", index),
           .parent = fmt::format("d{}", index % 10),
           .weight = 1 + index % 4,
           .members = {{.user = caller.user.name}},
           .limits = {.at_once = {{std::string{kCpus}, Quantity::of(20'000).thousandths}}}});
    }
  }

  // Of every twenty: eleven on a part of one node, four with GPUs, three with tasks anywhere and two on whole
  // nodes.
  Group new_shape(std::uint32_t index) {
    const std::uint32_t sort = index % 20;
    Group group{.memory_per_cpu = Bytes::from_mib(512 + below(3500))};
    if (sort < 11) {
      group.per_task.cpus = Quantity::of(std::int64_t{1} << below(6));
      group.constraint = std::array{"", "", "new", "!old"}.at(below(4));
    } else if (sort < 15) {
      const std::int64_t gpus = std::array{500, 1000, 1000, 2000, 4000}.at(below(5));
      group.per_task.cpus = {gpus * static_cast<std::int64_t>(4 + 2 * below(4))};
      group.per_node.devices = {{std::string{kGpu}, std::array{"", "a100", "h100"}.at(below(3)), {gpus}}};
    } else if (sort < 18) {
      group.tasks.min = 16U << below(4);
    } else {
      const std::uint32_t nodes = index % 100 == 99 ? 128 : 2U << below(3);
      group.nodes = {nodes, nodes};
      group.sharing = Sharing::Exclusive;
      group.memory_per_cpu = Bytes::from_mib(1024 + index);
    }
    return group;
  }

  void submit() {
    os::use_huge_pages_if_large();
    ++submitted_;
    const std::uint64_t account = below(callers_.size());
    const std::uint64_t shape = (account * 7 + below(shapes_each_)) % shapes_.size();
    JobSpec spec =
        sim::spec_of(policy_, {.groups = {shapes_[shape]}}, kLimits.at((account + shape) % kLimits.size()));
    std::ignore = cluster_->apply(callers_[account], SubmitJob{std::move(spec)}, {}, now_).value();
  }

  void settle() {
    while (cluster_->next_tick() <= now_) {
      const double began = cpu_seconds();
      cluster_->tick(now_);
      longest_tick_ = std::max(longest_tick_, cpu_seconds() - began);
      os::use_huge_pages_if_large();
      const Outbox outbox = cluster_->take_outbox();
      for (const Job& job : outbox.changes.jobs) {
        if (job.state != State::Running) continue;
        ++placements_;
        ends_.emplace(
            now_ + seconds{1 + below(static_cast<std::uint64_t>(job.terms->time_limit / seconds{1}))},
            job.id);
      }
    }
  }

  // One second, as in a log: the jobs that end in it, new ones for those that have started, and a pass.
  void step() {
    now_ = ends_.top().first;
    for (; ends_.top().first == now_; ends_.pop()) {
      std::ignore =
          cluster_->apply({.is_administrator = true}, ReleaseAllocation{ends_.top().second}, now_).value();
    }
    while (submitted_ - placements_ < queue_) submit();
    settle();
  }

  using End = std::pair<Instant, JobId>;

  std::uint32_t size_;
  std::uint32_t shapes_each_;
  std::mt19937_64 random_{1};
  Policy policy_;
  std::vector<NodeSpec> nodes_;
  std::vector<Caller> callers_;
  std::vector<Group> shapes_;
  Instant now_ = sim::kDefaultOrigin;
  std::unique_ptr<Cluster> cluster_;
  std::priority_queue<End, std::vector<End>, std::greater<>> ends_;
  std::uint64_t queue_ = std::uint64_t{size_} * 10;
  std::uint64_t submitted_ = 0;
  std::uint64_t placements_ = 0;
  double longest_tick_ = 0;
};

}  // namespace
}  // namespace gangway

int main(int argc, char** argv) {
  using gangway::parse_number;
  const std::uint32_t nodes = argc > 1 ? parse_number<std::uint32_t>(argv[1]).value_or(0) : 100'000;
  const std::uint32_t shapes_each = argc > 2 ? parse_number<std::uint32_t>(argv[2]).value_or(0) : nodes / 100;
  const std::uint32_t rack = argc > 3 ? parse_number<std::uint32_t>(argv[3]).value_or(0) : 0;
  if (nodes < 2000 || shapes_each == 0 || (argc > 3 && rack == 0)) {
    fmt::print(stderr, "{}", gangway::kUsage);
    return 2;
  }
  gangway::os::use_huge_pages_if_large();
  gangway::Bench{nodes, shapes_each, rack}.run();
}
