#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/exchange_link.h"
#include "model/step.h"

namespace gangway::cli {

// Why an MPI job cannot go on.
struct MpiFailure {
  std::string cause;
  // For srun to exit with.
  int status = 1;
  // Only the user's shell is left, and the program in it has been turned away.
  bool spares_step = false;
};

// What the nodes of an MPI step cannot settle alone: barriers, values and names that another node has, and
// whether a rank has left the others waiting. It does no I/O, and times are on the monotonic clock.
class MpiHub {
 public:
  using Send = std::function<void(std::size_t slot, const wire::pmi::Message&, ExchangeLink::Payload)>;

  MpiHub(const Step& step, bool has_terminal, Send send);

  void take(std::size_t slot, wire::pmi::Message message, std::string payload, Duration now);
  void task_ended(std::uint32_t rank, ExitStatus exit, Duration now);

  [[nodiscard]] bool is_running_on(std::size_t slot) const { return running_[slot] != 0; }
  // When `take_failure` will have one, or kUnlimited.
  [[nodiscard]] Duration failure_due() const { return failure_due_; }
  std::optional<MpiFailure> take_failure(Duration now);

 private:
  struct Rank {
    std::size_t slot = 0;
    // A task may run several MPI programs, one after another.
    std::uint32_t joins = 0;
    bool is_in_mpi = false;
    std::optional<ExitStatus> exit;
  };
  struct Asker {
    std::size_t slot = 0;
    std::uint64_t id = 0;
  };
  struct Arrival {
    std::uint64_t id = 0;
    std::string payload;
  };
  struct Barrier {
    std::size_t nodes = 0;
    // By slot. A node's threads may come to the next barrier before this one opens.
    std::map<std::size_t, std::deque<Arrival>> arrived;
  };
  struct Errand {
    Asker asker;
    std::size_t target = 0;
  };

  void answer(Asker asker, bool ok, ExchangeLink::Payload payload = nullptr) const;
  void join(Asker asker, std::uint32_t rank, Duration now);
  void abort(Asker asker, const wire::pmi::Abort& abort, Duration now);
  void gather(Asker asker, const IndexSet& ranks, std::string payload);
  void fetch(Asker asker, std::uint32_t rank);
  void publish(Asker asker, const wire::pmi::Publish& publish);
  // False if it has to wait.
  bool look_up(Asker asker, const wire::pmi::Lookup& lookup);
  void unpublish(Asker asker, const wire::pmi::Unpublish& unpublish);
  void judge(std::uint32_t rank, Duration now);
  void fail_at(Duration due, MpiFailure failure);
  [[nodiscard]] std::string name_of(std::uint32_t rank) const;

  const Step& step_;
  bool has_terminal_;
  Send send_;
  std::vector<Rank> ranks_;
  // How many tasks, by slot.
  std::vector<std::size_t> running_;
  std::uint32_t most_joins_ = 0;
  // By the ranks that meet at it.
  std::map<std::string, Barrier> barriers_;
  std::map<std::uint64_t, Errand> errands_;
  std::uint64_t last_errand_ = 0;
  std::map<std::string, wire::pmi::Name> names_;
  std::list<std::pair<Asker, wire::pmi::Lookup>> lookups_;
  MpiFailure failure_;
  Duration failure_due_ = kUnlimited;
};

}  // namespace gangway::cli
