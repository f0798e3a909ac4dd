#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <optional>
#include <string>

#include "keeper/event_loop.h"
#include "keeper/pmi_doorway.h"
#include "keeper/spawner.h"
#include "keeper/step_display.h"
#include "wire/frame.h"
#include "wire/keeper_messages.h"
#include "wire/stream_messages.h"

namespace gangway::keeper {

// The keeper's ends of a step's pipes and terminals, and the connection of its client. It lasts until the
// client has had everything, which may be after the step's processes are gone.
class StepStreams {
 public:
  struct Control {
    // After the messages that came with the Attach.
    std::function<void()> attached;
    std::function<void(int signal)> signal;
    std::function<void(bool without_grace)> stop;
    // As RunningStep's. It must not be called while the tasks are being started.
    std::function<Result<>(std::vector<std::string> command, std::string environment, const TaskEnds& ends)>
        start_companion;
  };

  // It may add to the launch's environment, or give it a refusal.
  StepStreams(EventLoop& loop, ScratchSpace& scratch, wire::KeeperLaunch& launch, Control control);

  Result<TaskEnds> open_task(const wire::KeeperLaunch& launch, const wire::TaskLaunch& task);
  // As if the task had written it to standard error.
  void say(std::uint32_t rank, std::string text);
  void stopping(StopCause cause, Duration grace);
  void task_ended(std::uint32_t rank, ExitStatus exit);
  void ran_out_of_memory() { ran_out_of_memory_ = true; }
  // Every process is gone. The client is told at `finish`, or a little later without it.
  void step_ended();
  void finish();

  // `uid` is whom the socket names.
  [[nodiscard]] bool admits(std::uint32_t uid, const wire::stream::Attach& attach) const;
  // In place of any earlier connection. `frames` holds what came after the Attach.
  void attach(os::Descriptor socket, wire::FrameReader frames, const wire::stream::Attach& attach);
  // Sends what the socket takes. Call it after any change.
  void flush();
  [[nodiscard]] bool is_done() const { return has_ended_ && is_abandoned_; }

 private:
  struct Source {
    std::uint32_t rank = 0;
    bool is_error = false;
    std::optional<Watch> watch;
  };
  struct Sink {
    std::uint32_t rank = 0;
    std::uint64_t offset = 0;
    std::optional<Watch> watch;
  };

  void open_pmi(wire::KeeperLaunch& launch);
  void open_display(ScratchSpace& scratch, wire::KeeperLaunch& launch);
  Result<os::Descriptor> open_output(const wire::KeeperLaunch& launch, std::uint32_t rank,
                                     wire::TaskStream::Kind kind, bool is_error);
  void add_source(std::uint32_t rank, bool is_error, os::Descriptor descriptor);
  void add_sink(std::uint32_t rank, os::Descriptor descriptor);
  void add(const wire::stream::ToClient& message);
  std::size_t read_from(Source& source);
  void drain(Source& source);
  void feed_sinks();
  [[nodiscard]] bool has_room() const { return backlog_.size() < wire::stream::kWindowBytes; }

  void on_client_ready();
  bool take_messages();
  bool take(const wire::stream::FromClient& message);
  bool take_input(const wire::stream::Input& input);
  bool release_output(std::uint64_t offset);
  void lose_client();
  void abandon();

  EventLoop& loop_;
  std::uint32_t owner_;
  std::string ticket_;
  Duration relay_patience_;
  Control control_;
  std::list<Source> sources_;
  std::list<Sink> sinks_;
  Source* terminal_ = nullptr;
  std::optional<PmiDoorway> pmi_;
  std::optional<StepDisplay> display_;
  std::size_t running_tasks_;

  std::optional<Watch> client_;
  wire::FrameReader frames_;
  Alarm patience_;
  // A break may then be the network's or an agent's, and not the client's end.
  bool client_is_relayed_ = false;
  Alarm finish_;
  bool has_ended_ = false;
  bool has_finished_ = false;
  bool ran_out_of_memory_ = false;
  // No client will come, so output is thrown away.
  bool is_abandoned_ = false;

  // Frames that the client has not taken, from `backlog_offset_` on. The first `sent_` bytes have been sent.
  std::string backlog_;
  std::uint64_t backlog_offset_ = 0;
  std::size_t sent_ = 0;

  // Input that some task has not taken, from `input_offset_` on.
  std::string input_;
  std::uint64_t input_offset_ = 0;
  bool input_has_ended_ = false;
  wire::stream::InputTaken told_;
};

}  // namespace gangway::keeper
