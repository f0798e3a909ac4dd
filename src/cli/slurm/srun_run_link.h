#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "model/commands.h"
#include "os/descriptor.h"
#include "wire/frame.h"
#include "wire/stream_messages.h"

namespace gangway::cli {

// srun's connection to the keeper on one of its step's nodes. After a break it carries on where it was.
class NodeLink {
 public:
  NodeLink(const StartedStep& started, std::size_t slot);

  // Connects if it should. False while it has to be called again in a moment.
  bool tend();
  // Negative without a connection.
  [[nodiscard]] int descriptor() const { return socket_.get(); }
  // One read. `take` gets the messages of the sequence.
  void read(const std::function<void(const wire::stream::ToClient&)>& take);
  // Kept until there is a connection.
  void send(const wire::stream::FromClient& message);

  // Another connection, or none for now. Any thread may call these.
  [[nodiscard]] os::Descriptor connect_for_exchange() const;
  [[nodiscard]] os::Descriptor connect_for_display(std::uint64_t x_client) const;

  // Sends what this node lacks of the input, of which `held` begins at `held_offset`.
  void send_input(std::string_view held, std::uint64_t held_offset, bool has_ended);
  // How much of the input its tasks have taken. Empty if they take no more.
  [[nodiscard]] std::optional<std::uint64_t> input_taken() const;

  [[nodiscard]] bool has_begun() const { return received_ != 0; }
  [[nodiscard]] bool is_over() const { return is_over_; }
  // Why it is over, unless the step ended on the node in good order.
  [[nodiscard]] const std::optional<Error>& failure() const { return failure_; }
  void give_up(Error why);
  // For when some node of the job has failed: a connection to it may stay open, and silent, for long.
  void give_up_if_written_off();

 private:
  [[nodiscard]] os::Descriptor connect_for(wire::stream::Attach::Purpose purpose,
                                           std::uint64_t x_client) const;
  void flush();
  bool is_past_hope(Duration now);

  StepKey key_;
  std::string address_;
  std::string node_;
  std::string ticket_;
  bool is_relayed_;
  Duration pause_{};
  os::Descriptor socket_;
  wire::FrameReader frames_;
  std::string unsent_;
  // It may have been lost with a connection.
  std::optional<wire::stream::Stop> stop_;
  // On the monotonic clock.
  Duration next_try_{};
  std::optional<Duration> unreachable_since_;
  std::uint64_t received_ = 0;
  std::uint64_t acknowledged_ = 0;
  wire::stream::InputTaken input_taken_;
  std::uint64_t input_sent_ = 0;
  bool input_end_was_sent_ = false;
  bool is_over_ = false;
  std::optional<Error> failure_;
};

}  // namespace gangway::cli
