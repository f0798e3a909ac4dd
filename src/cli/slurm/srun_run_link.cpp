#include "cli/slurm/srun_run_link.h"

#include <sys/socket.h>

#include <array>
#include <cerrno>

#include <set>
#include "client/client.h"
#include "client/node_socket.h"
#include "os/clock.h"

namespace gangway::cli {
namespace {

namespace stream = wire::stream;

constexpr Duration kBetweenTries{20};
// A keeper that is not there when the step is launched may be just starting.
constexpr Duration kTimeToReachNode = std::chrono::seconds{60};

constexpr Duration kLongestPause = std::chrono::seconds{1};
// A node that has just reported the step's end has its last output still to send.
constexpr Duration kTimeForLastOutput = std::chrono::seconds{5};

// True also while the controller cannot say. One answer serves all of a step's nodes for a moment.
bool is_thought_to_run(const StepKey& key, const std::string& node) {
  static Duration good_until{};
  static std::optional<std::set<std::string>> running;
  if (os::monotonic_now() >= good_until) {
    Client client;
    client.set_patience({});
    running.emplace();
    const wire::ListJobs call{.filter = {.jobs = {{.id = key.job}}}, .with_steps = true};
    const Result<> listed = client.each_page(call, [&](const wire::JobPage& page) {
      for (const Step& step : page.steps) {
        for (const Slot& slot : step.slots) {
          if (step.key == key && !slot.released) running->insert(slot.node);
        }
      }
    });
    if (!listed) running.reset();
    good_until = os::monotonic_now() + (listed ? kLongestPause : kTimeForLastOutput);
  }
  return !running || running->contains(node);
}

}  // namespace

NodeLink::NodeLink(const StartedStep& started, std::size_t slot)
    : key_{started.step.key},
      address_{started.stream_addresses.at(slot)},
      node_{started.step.slots.at(slot).node},
      ticket_{started.ticket},
      is_relayed_{needs_relay(address_)} {}

// The network or an agent may be away for long, and only the controller knows when the node is given up.
bool NodeLink::is_past_hope(Duration now) {
  if (pause_ < kLongestPause) return false;
  if (is_thought_to_run(key_, node_)) {
    unreachable_since_.reset();
    return false;
  }
  if (!unreachable_since_) unreachable_since_ = now;
  return now - *unreachable_since_ > kTimeForLastOutput;
}

bool NodeLink::tend() {
  if (is_over_ || socket_) return true;
  const Duration now = os::monotonic_now();
  if (now < next_try_) return false;
  if (is_relayed_ && is_past_hope(now)) {
    give_up({.fault = Fault::Unreachable, .problem = "the node cannot be reached"});
    return true;
  }
  pause_ = is_relayed_ ? std::clamp(2 * pause_, kBetweenTries, kLongestPause) : kBetweenTries;
  next_try_ = now + pause_;
  Result<os::Descriptor> socket = connect_to_node(address_);
  if (!socket && is_relayed_) return false;
  if (!socket) {
    if (!unreachable_since_) unreachable_since_ = now;
    // The tasks of a keeper that has gone are lost.
    if (received_ != 0 || now - *unreachable_since_ > kTimeToReachNode) give_up(socket.error());
    return is_over_;
  }
  socket_ = std::move(*socket);
  frames_ = {};
  acknowledged_ = received_;
  input_sent_ = input_taken_.offset;
  input_end_was_sent_ = false;
  unsent_.insert(
      0,
      wire::frame(stream::FromClient{stream::Attach{.key = key_, .offset = received_, .ticket = ticket_}}));
  if (stop_) wire::append_frame(unsent_, stream::FromClient{*stop_});
  flush();
  return true;
}

os::Descriptor NodeLink::connect_for_exchange() const {
  return connect_for(stream::Attach::Purpose::Exchange, 0);
}

os::Descriptor NodeLink::connect_for_display(std::uint64_t x_client) const {
  return connect_for(stream::Attach::Purpose::Display, x_client);
}

os::Descriptor NodeLink::connect_for(stream::Attach::Purpose purpose, std::uint64_t x_client) const {
  Result<os::Descriptor> socket = connect_to_node(address_);
  const stream::Attach attach{.key = key_, .purpose = purpose, .ticket = ticket_, .x_client = x_client};
  if (!socket || !os::write_all(socket->get(), wire::frame(stream::FromClient{attach}))) return {};
  return std::move(*socket);
}

void NodeLink::give_up_if_written_off() {
  if (is_relayed_ && !is_over_ && !is_thought_to_run(key_, node_))
    give_up({.fault = Fault::Unreachable, .problem = "the node cannot be reached"});
}

void NodeLink::give_up(Error why) {
  if (is_over_) return;
  is_over_ = true;
  failure_ = std::move(why);
  socket_.close();
}

void NodeLink::send(const stream::FromClient& message) {
  if (is_over_) return;
  if (const auto* stop = std::get_if<stream::Stop>(&message)) stop_ = *stop;
  wire::append_frame(unsent_, message);
  if (socket_) flush();
}

// It may block, but a keeper always reads.
void NodeLink::flush() {
  for (std::string_view rest = unsent_; !rest.empty();) {
    const ssize_t count = ::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) break;
    if (count > 0) rest.remove_prefix(static_cast<std::size_t>(count));
  }
  unsent_.clear();
}

void NodeLink::read(const std::function<void(const stream::ToClient&)>& take) {
  std::array<char, 131072> block;  // NOLINT(*-member-init)
  const ssize_t count = ::recv(socket_.get(), block.data(), block.size(), MSG_DONTWAIT);
  if (count <= 0) {
    if (count == 0 || errno != EAGAIN) socket_.close();
    return;
  }
  pause_ = {};
  unreachable_since_.reset();
  frames_.append({block.data(), static_cast<std::size_t>(count)});
  while (!is_over_) {
    const auto bytes = frames_.next();
    if (bytes && !*bytes) break;
    const Result<stream::ToClient> message = wire::decode<stream::ToClient>(bytes ? **bytes : "");
    if (!bytes || !message) return give_up(bytes ? message.error() : bytes.error());
    if (const auto* refused = std::get_if<stream::Refused>(&*message)) return give_up(refused->error);
    received_ += wire::kFrameHeaderBytes + (*bytes)->size();
    if (const auto* taken = std::get_if<stream::InputTaken>(&*message)) input_taken_ = *taken;
    take(*message);
    if (std::holds_alternative<stream::Finished>(*message)) {
      send(stream::OutputTaken{received_});
      is_over_ = true;
      socket_.close();
    }
  }
  if (received_ - acknowledged_ >= stream::kWindowBytes / 4)
    send(stream::OutputTaken{acknowledged_ = received_});
}

std::optional<std::uint64_t> NodeLink::input_taken() const {
  if (is_over_ || input_taken_.is_closed) return std::nullopt;
  return input_taken_.offset;
}

void NodeLink::send_input(std::string_view held, std::uint64_t held_offset, bool has_ended) {
  // Until the step has begun, the keeper holds only a few bytes for it.
  if (!socket_ || received_ == 0 || !input_taken()) return;
  input_sent_ = std::max(input_sent_, held_offset);
  const std::string_view fresh = held.substr(input_sent_ - held_offset);
  if (fresh.empty() && has_ended == input_end_was_sent_) return;
  send(stream::Input{.offset = input_sent_, .bytes = std::string{fresh}, .is_last = has_ended});
  input_sent_ += fresh.size();
  input_end_was_sent_ = has_ended;
}

}  // namespace gangway::cli
