#include "pmi/companion.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include <csignal>
#include <list>

#include "os/descriptor_passing.h"
#include "os/files.h"
#include "pmi/loopback.h"
#include "pmi/pmi_server.h"
#include "pmi/pmix_server.h"

namespace gangway::pmi {
namespace {

using wire::pmi::Handover;

// One task that is a job by itself. It hears only its own words.
PmiServer::World world_of_one(std::string name) {
  return {.name = std::move(name),
          .ranks_by_node = {{0}},
          .ranks_here = 1,
          .ask = [](const wire::pmi::Body&, std::string_view payload, const Hub::OnAnswer& on_answer) {
            on_answer({.ok = true}, std::string{payload});
          }};
}

class Companion {
 public:
  Companion(int keeper, wire::pmi::Plan plan, os::Descriptor listener)
      : keeper_{keeper},
        plan_{std::move(plan)},
        listener_{std::move(listener)},
        unconnected_{plan_.ranks[plan_.slot]},
        pmi_{{.name = plan_.name,
              .ranks_by_node = plan_.ranks,
              .ranks_here = unconnected_.size(),
              .ask = std::bind_front(&Hub::ask, &hub_)}} {}

  Result<> run() {
    while (failure_.problem.empty()) {
      const auto [link, bell] = hub_.flush();
      std::vector<pollfd> watched{
          {.fd = keeper_, .events = POLLIN}, {.fd = listener_.get(), .events = POLLIN}, link, bell};
      const std::size_t own = watched.size();
      pmi_.watch(watched);
      for (const PmiServer& loner : loners_) loner.watch(watched);
      ::poll(watched.data(), watched.size(), -1);

      std::span<const pollfd> rest = pmi_.serve(std::span{watched}.subspan(own));
      for (PmiServer& loner : loners_) rest = loner.serve(rest);
      loners_.remove_if(std::mem_fn(&PmiServer::is_deserted));
      if (watched[2].revents != 0) hub_.read(std::bind_front(&Companion::fetch, this));
      if (watched[1].revents != 0) plan_.keeps_tasks_apart ? greet_loner() : start_pmix();
      if (watched[0].revents != 0 && !take_handover()) return {};
    }
    return fail(failure_);
  }

 private:
  bool take_handover() {
    std::optional<os::PassedDescriptors> passed = os::receive_descriptors(keeper_);
    if (!passed) return false;
    for (os::Descriptor& socket : passed->descriptors) {
      if (Handover{passed->label} == Handover::Hub) {
        hub_.connect(std::move(socket));
      } else if (Handover{passed->label} == Handover::Tasks && !unconnected_.empty()) {
        pmi_.add(unconnected_.front(), std::move(socket));
        unconnected_.erase(unconnected_.front());
      }
    }
    return true;
  }

  // Only when it is needed, since libpmix first surveys the hardware.
  void start_pmix() {
    if (!listener_) return;
    const Result<> started = start_pmix_server(plan_, hub_, std::move(listener_));
    serves_pmix_ = started.has_value();
    if (!started) failure_ = started.error();
  }

  void fetch(std::uint64_t id, std::uint32_t rank) {
    start_pmix();
    serves_pmix_ ? answer_pmix_fetch(id, rank) : hub_.answer(id, false, {});
  }

  void greet_loner() {
    os::Descriptor socket = accept_own(listener_.get());
    if (!socket) return;
    loners_.emplace_back(world_of_one(fmt::format("{}.{}.{}", plan_.name, plan_.slot, ++loner_count_)))
        .add(0, std::move(socket));
    if (loner_count_ > 1) return;
    os::write_all(keeper_,
                  fmt::format("srun: warning: under --mpi=none each task on {} is an MPI job of size 1; "
                              "leave the option out to make one job of size {}\n",
                              plan_.nodes[plan_.slot], plan_.task_count()));
  }

  int keeper_;
  wire::pmi::Plan plan_;
  os::Descriptor listener_;
  // This node's ranks whose sockets are still to come.
  IndexSet unconnected_;
  Hub hub_;
  PmiServer pmi_;
  std::list<PmiServer> loners_;
  std::size_t loner_count_ = 0;
  bool serves_pmix_ = false;
  Error failure_;
};

os::Descriptor take(int keeper, Handover what) {
  std::optional<os::PassedDescriptors> passed = os::receive_descriptors(keeper);
  if (!passed || Handover{passed->label} != what || passed->descriptors.empty()) return {};
  return std::move(passed->descriptors.front());
}

// A node may have more tasks than the usual soft limit has room for.
void allow_all_descriptors() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

int run_companion(int keeper) {
  // Signals for the step reach this process too, and the tasks need it until they have ended.
  sigset_t all;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
  allow_all_descriptors();

  const os::Descriptor file = take(keeper, Handover::Plan);
  const Result<> served =
      os::read_all(file.get(), "the step's plan")
          .and_then([](const std::string& bytes) { return wire::decode<wire::pmi::Plan>(bytes); })
          .and_then([keeper](wire::pmi::Plan plan) {
            // Never destroyed, since libpmix's thread uses it to the last.
            static auto& companion =
                *new Companion{keeper, std::move(plan), take(keeper, Handover::Listener)};
            return companion.run();
          });
  if (!served) os::write_all(keeper, fmt::format("gangway-pmi: {}\n", served.error().text()));
  return served ? 0 : 1;
}

}  // namespace gangway::pmi
