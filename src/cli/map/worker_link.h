#pragma once

#include <functional>
#include <string>

#include "cli/map/messages.h"
#include "cli/slurm/srun_run_link.h"

namespace gangway::cli::map {

// The map's end of one worker's standard streams, which the node's keeper carries as it does srun's.
class WorkerLink {
 public:
  struct Listener {
    std::function<void(FromWorker&)> on_message;
    // What the worker, a task prolog or the keeper says to people.
    std::function<void(std::string_view)> on_text;
    std::function<void(const wire::stream::Stopping&)> on_stopping;
  };

  WorkerLink(const StartedStep& started, std::size_t slot) : node{started, slot} {}

  void send(const ToWorker& message);
  // The worker then stops what still runs, and leaves.
  void close() { is_closed_ = true; }
  // Passes on what `send` has gathered. False while it has to be called again in a moment.
  bool tend();
  void read(const Listener& listener);

  // No more will come from the worker.
  [[nodiscard]] bool has_left() const { return stage_ == Stage::Left || node.is_over(); }

  NodeLink node;

 private:
  enum class Stage : std::uint8_t { BeforeGreeting, Working, Left };
  void take_output(std::string_view bytes, const Listener& listener);

  std::string untaken_;
  std::uint64_t taken_ = 0;
  bool is_closed_ = false;
  Stage stage_ = Stage::BeforeGreeting;
  std::string before_greeting_;
  wire::FrameReader frames_;
};

}  // namespace gangway::cli::map
