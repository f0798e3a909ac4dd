#include "sched/shape.h"

#include <algorithm>

#include "model/request_hash.h"

namespace gangway::sched {
namespace {

constexpr std::size_t kFirstSweep = 1024;

bool is_same(const Setting& a, const Setting& b) {
  return a.partition == b.partition && a.reservation == b.reservation &&
         a.default_memory_per_cpu == b.default_memory_per_cpu && a.tenant.user == b.tenant.user;
}

}  // namespace

Shapes::Shapes(const Policy& policy, const NodeTable& nodes, const Meter& meter)
    : policy_{&policy},
      nodes_{&nodes},
      meter_{&meter},
      whole_cluster_{meter.of({}, 0, policy.pools)},
      whole_partitions_(policy.partitions.size(), whole_cluster_),
      sweep_at_{kFirstSweep} {
  for (const NodeKind& kind : nodes.kinds()) {
    Resources all;
    for (const NodeId node : kind.nodes) all += nodes.hosts()[number(node)].capacity;
    const Charge charge = meter.of(all, static_cast<std::uint32_t>(kind.nodes.size()), {});
    const auto add_to = [&](Charge& whole) {
      std::ranges::transform(whole, charge, whole.begin(), std::plus{});
    };
    add_to(whole_cluster_);
    for (const std::uint32_t partition : kind.partitions) add_to(whole_partitions_[partition]);
  }
  for (std::uint32_t partition = 0; partition < policy.partitions.size(); ++partition)
    whole_cluster_ = meter.in(partition, std::move(whole_cluster_));
}

Shape& Shapes::of(const Job& job, const Payer& payer, std::uint32_t level, bool is_patient, bool& is_new) {
  const Request& request = *job.request;
  const bool is_private = std::ranges::count(request.groups, Sharing::SameUser, &Group::sharing) > 0;
  payer.person->keeps_others_out = payer.person->keeps_others_out || is_private;
  Setting setting{.partition = payer.partition,
                  .default_memory_per_cpu = job.terms->default_memory_per_cpu,
                  .tenant = {payer.person->keeps_others_out ? payer.person->number : 0, is_private}};
  const Reservation* reservation =
      request.reservation.empty() ? nullptr : find_named(policy_->reservations, request.reservation);
  if (reservation != nullptr)
    setting.reservation = static_cast<std::uint32_t>(reservation - policy_->reservations.data());

  const std::size_t hash =
      Hash{hash_of(request.groups)}.add(setting.partition).add(setting.tenant.user).value;
  for (auto [at, end] = shapes_.equal_range(hash); at != end; ++at) {
    Shape& known = at->second;
    is_new = known.level != level || known.is_patient != is_patient || !is_same(known.setting, setting) ||
             (!known.request.shares_with(job.request) &&
              (known.request->groups != request.groups || known.request->pools != request.pools ||
               known.request->reservation != request.reservation));
    if (!is_new) return known;
  }
  is_new = true;
  Shape& shape = shapes_.emplace(hash, Shape{.setting = setting, .level = level})->second;
  shape.is_patient = is_patient;
  shape.may_be_wider = reservation != nullptr && reservation->lifts_widest_job;
  shape.request = job.request;
  if (payer.partition != kNone && !shape.may_be_wider)
    shape.setting.max_nodes = policy_->partitions[payer.partition].max_nodes;
  // A search then knows that each part is the whole.
  if (nodes_->hosts().size() == 1) shape.setting.max_nodes = 1;
  measure(shape, job);
  return shape;
}

void Shapes::measure(Shape& shape, const Job& job) const {
  const LeastSize size = least_size(*job.request, *job.terms);
  shape.charge =
      meter_->in(shape.setting.partition, meter_->of(size.resources, size.nodes, job.request->pools));
  for (const PoolCount& pool : job.request->pools) {
    if (const PoolCount* known = find_named(policy_->pools, pool.name)) {
      shape.pools.push_back({nodes_->pool(static_cast<std::size_t>(known - policy_->pools.data())),
                             static_cast<std::int64_t>(pool.count)});
    }
  }
  if (shape.setting.partition == kNone) return;
  const Charge& whole = whole_partitions_[shape.setting.partition];
  const bool takes_whole_nodes =
      std::ranges::count(job.request->groups, Sharing::Exclusive, &Group::sharing) > 0;
  for (const std::string_view resource : {kCpus, kMemory, kGpu, takes_whole_nodes ? kNodes : kCpus}) {
    const std::uint32_t place = meter_->place_of(std::string{resource});
    if (whole[place] == 0) continue;
    const double part = static_cast<double>(shape.charge[place]) / static_cast<double>(whole[place]);
    shape.width = std::clamp(part, shape.width, 1.0);
  }
}

void Shapes::sweep() {
  if (shapes_.size() < sweep_at_) return;
  std::erase_if(shapes_, [](const auto& entry) { return entry.second.seats == 0; });
  sweep_at_ = std::max(kFirstSweep, 2 * shapes_.size());
}

}  // namespace gangway::sched
