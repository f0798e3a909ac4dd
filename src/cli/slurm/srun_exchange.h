#pragma once

#include <csignal>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "cli/slurm/srun_hub.h"

namespace gangway::cli {

// Runs an MPI step's hub, with connections and a thread of its own, so that a reader of the output who
// stalls holds up no barrier.
class MpiExchange {
 public:
  // The thread that made this gets it when `take_failure` has something.
  static constexpr int kSignal = SIGURG;
  // Returns a connection to the slot's keeper that has asked for the exchange, or none.
  using Connect = std::function<os::Descriptor(std::size_t slot)>;

  MpiExchange(const Step& step, bool has_terminal, Connect connect);
  ~MpiExchange();
  MpiExchange(const MpiExchange&) = delete;
  MpiExchange& operator=(const MpiExchange&) = delete;

  // Until then it costs nothing.
  void start();
  void task_ended(std::uint32_t rank, ExitStatus exit);
  std::optional<MpiFailure> take_failure();

 private:
  struct Node {
    ExchangeLink link{ExchangeLink::End::Hub};
    Duration next_try{};
  };

  void run();
  // Returns when it must be called again.
  Duration tend(std::size_t slot, Duration now);

  Connect connect_;
  std::size_t node_count_;
  pthread_t owner_ = ::pthread_self();
  os::Descriptor bell_;
  std::thread thread_;

  // For all below.
  std::mutex mutex_;
  std::vector<Node> nodes_;
  MpiHub hub_;
  std::optional<MpiFailure> failure_;
  bool is_closing_ = false;
};

}  // namespace gangway::cli
