#include "cli/slurm/srun_hub.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/overloaded.h"
#include "base/text.h"

namespace gangway::cli {
namespace {

namespace pmi = wire::pmi;

// Ranks often leave together without MPI_Finalize, and the slower ones should get to say their last words.
constexpr Duration kTimeToFollowFailure{500};
constexpr Duration kTimeToFollowSuccess = std::chrono::seconds{5};

}  // namespace

MpiHub::MpiHub(const Step& step, bool has_terminal, Send send)
    : step_{step}, has_terminal_{has_terminal}, send_{std::move(send)}, ranks_(total_tasks(step.slots)) {
  for (std::size_t slot = 0; slot < step.ranks.size(); ++slot) {
    running_.push_back(step.ranks[slot].size());
    step.ranks[slot].for_each([&](std::uint32_t rank) { ranks_.at(rank).slot = slot; });
  }
}

void MpiHub::answer(Asker asker, bool ok, ExchangeLink::Payload payload) const {
  send_(asker.slot, {asker.id, pmi::Answer{.ok = ok}}, std::move(payload));
}

void MpiHub::take(std::size_t slot, pmi::Message message, std::string payload, Duration now) {
  const Asker asker{slot, message.id};
  std::visit(Overloaded{
                 [](const pmi::Piece&) {},
                 [&](const pmi::Answer& heard) {
                   if (const auto errand = errands_.extract(message.id))
                     answer(errand.mapped().asker, heard.ok, ExchangeLink::pack(payload));
                 },
                 [&](const pmi::Join& joining) { join(asker, joining.rank, now); },
                 [&](const pmi::Leave& leaving) {
                   if (leaving.rank < ranks_.size()) ranks_[leaving.rank].is_in_mpi = false;
                   answer(asker, true);
                 },
                 [&](const pmi::Abort& aborting) { abort(asker, aborting, now); },
                 [&](const pmi::Gather& barrier) { gather(asker, barrier.ranks, std::move(payload)); },
                 [&](const pmi::Fetch& fetching) { fetch(asker, fetching.rank); },
                 [&](const pmi::Publish& publishing) { publish(asker, publishing); },
                 [&](const pmi::Lookup& lookup) {
                   if (!look_up(asker, lookup)) lookups_.emplace_back(asker, lookup);
                 },
                 [&](const pmi::Unpublish& unpublishing) { unpublish(asker, unpublishing); },
             },
             message.body);
}

std::string MpiHub::name_of(std::uint32_t rank) const {
  return fmt::format("{}: task {}", step_.slots[ranks_[rank].slot].node, rank);
}

void MpiHub::join(Asker asker, std::uint32_t rank, Duration now) {
  if (rank >= ranks_.size()) return answer(asker, false);
  const auto has_ended = [](const Rank& each) { return each.exit.has_value(); };
  if (has_terminal_ && ranks_.size() > 1 && std::all_of(ranks_.begin() + 1, ranks_.end(), has_ended)) {
    fail_at(now,
            {.cause = fmt::format("this MPI program would be one of the step's {} tasks, and the others have "
                                  "ended; start it with srun --overlap or mpirun",
                                  ranks_.size()),
             .spares_step = true});
    return answer(asker, false);
  }
  ranks_[rank].is_in_mpi = true;
  if (++ranks_[rank].joins > most_joins_) {
    ++most_joins_;
    for (std::uint32_t other = 0; other < ranks_.size(); ++other) judge(other, now);
  }
  answer(asker, true);
}

void MpiHub::task_ended(std::uint32_t rank, ExitStatus exit, Duration now) {
  if (rank >= ranks_.size() || ranks_[rank].exit) return;
  ranks_[rank].exit = exit;
  judge(rank, now);
  const std::size_t slot = ranks_[rank].slot;
  if (--running_[slot] != 0) return;
  std::erase_if(errands_, [&](const auto& entry) {
    if (entry.second.target == slot) answer(entry.second.asker, false);
    return entry.second.target == slot;
  });
}

// The others may be waiting where no PMI server sees it, so it is enough that they could be.
void MpiHub::judge(std::uint32_t rank, Duration now) {
  const Rank& task = ranks_[rank];
  if (!task.exit || (!task.is_in_mpi && task.joins == most_joins_)) return;
  const std::string cause = task.is_in_mpi
                                ? " ended without calling MPI_Finalize"
                                : " ended without joining the other tasks in MPI_Init; if they are "
                                  "separate programs, use --mpi=none";
  fail_at(now + (task.is_in_mpi && task.exit->ok() ? kTimeToFollowSuccess : kTimeToFollowFailure),
          {.cause = name_of(rank) + cause, .status = std::max(1, static_cast<int>(task.exit->shell_code()))});
}

void MpiHub::abort(Asker asker, const pmi::Abort& abort, Duration now) {
  // A task that is alone ends by itself, and may be a program in the user's shell.
  if (ranks_.size() == 1 || abort.rank >= ranks_.size()) return answer(asker, true);
  const std::string_view text = abort.text == "N/A" ? "" : trim(abort.text);
  fail_at(now, {.cause = fmt::format("{} called MPI_Abort with code {}{}{}", name_of(abort.rank), abort.code,
                                     text.empty() ? "" : ": ", text),
                .status = std::max(1, abort.code & 0xff)});
}

void MpiHub::fail_at(Duration due, MpiFailure failure) {
  // The first cause stands, since the later ones are likely its effects.
  if (failure_due_ == kUnlimited) failure_ = std::move(failure);
  failure_due_ = std::min(failure_due_, due);
}

std::optional<MpiFailure> MpiHub::take_failure(Duration now) {
  if (now < failure_due_) return std::nullopt;
  failure_due_ = kUnlimited;
  return std::move(failure_);
}

void MpiHub::gather(Asker asker, const IndexSet& ranks, std::string payload) {
  if (ranks.empty() || ranks.back() >= ranks_.size()) return answer(asker, false);
  const auto [entry, is_new] = barriers_.try_emplace(wire::encode(pmi::Message{.body = pmi::Gather{ranks}}));
  Barrier& barrier = entry->second;
  if (is_new) {
    std::set<std::size_t> slots;
    ranks.for_each([&](std::uint32_t rank) { slots.insert(ranks_[rank].slot); });
    barrier.nodes = slots.size();
  }
  barrier.arrived[asker.slot].push_back({asker.id, std::move(payload)});
  if (barrier.arrived.size() < barrier.nodes) return;

  std::string joined;
  for (const auto& [slot, arrivals] : barrier.arrived) joined += arrivals.front().payload;
  const ExchangeLink::Payload packed = ExchangeLink::pack(joined);
  for (auto& [slot, arrivals] : barrier.arrived) {
    answer({slot, arrivals.front().id}, true, packed);
    arrivals.pop_front();
  }
  std::erase_if(barrier.arrived, [](const auto& node) { return node.second.empty(); });
  if (barrier.arrived.empty()) barriers_.erase(entry);
}

void MpiHub::fetch(Asker asker, std::uint32_t rank) {
  if (rank >= ranks_.size() || !is_running_on(ranks_[rank].slot)) return answer(asker, false);
  errands_[++last_errand_] = {asker, ranks_[rank].slot};
  send_(ranks_[rank].slot, {last_errand_, pmi::Fetch{rank}}, nullptr);
}

void MpiHub::publish(Asker asker, const pmi::Publish& publish) {
  if (std::ranges::any_of(publish.names, [&](const pmi::Name& name) { return names_.contains(name.key); }))
    return answer(asker, false);
  for (const pmi::Name& name : publish.names) names_[name.key] = name;
  answer(asker, true);
  lookups_.remove_if([this](const auto& waiting) { return look_up(waiting.first, waiting.second); });
}

bool MpiHub::look_up(Asker asker, const pmi::Lookup& lookup) {
  pmi::Answer found;
  for (const std::string& key : lookup.keys) {
    if (const auto name = names_.find(key); name != names_.end()) found.names.push_back(name->second);
  }
  if (lookup.waits && found.names.size() < lookup.keys.size()) return false;
  for (const pmi::Name& name : found.names) {
    if (name.is_read_once) names_.erase(name.key);
  }
  found.ok = !found.names.empty();
  send_(asker.slot, {asker.id, std::move(found)}, nullptr);
  return true;
}

void MpiHub::unpublish(Asker asker, const pmi::Unpublish& unpublish) {
  const std::size_t removed = std::erase_if(names_, [&](const auto& entry) {
    return unpublish.keys.empty() ? entry.second.publisher == unpublish.publisher
                                  : contains(unpublish.keys, entry.first);
  });
  answer(asker, removed != 0 || unpublish.keys.empty());
}

}  // namespace gangway::cli
