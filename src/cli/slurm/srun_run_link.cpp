#include "cli/slurm/srun_run_link.h"

#include <sys/socket.h>

#include <array>
#include <cerrno>

#include "os/clock.h"
#include "os/unix_socket.h"

namespace gangway::cli {
namespace {

namespace stream = wire::stream;

constexpr Duration kBetweenTries{20};
// A keeper that is not there when the step is launched may be just starting.
constexpr Duration kTimeToReachNode = std::chrono::seconds{60};

}  // namespace

NodeLink::NodeLink(StepKey key, std::string address) : key_{key}, address_{std::move(address)} {}

bool NodeLink::tend() {
  if (is_over_ || socket_) return true;
  const Duration now = os::monotonic_now();
  if (now < next_try_) return false;
  next_try_ = now + kBetweenTries;
  Result<os::Descriptor> socket = os::connect_unix(address_);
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
  unsent_.insert(0, wire::frame(stream::FromClient{stream::Attach{.key = key_, .offset = received_}}));
  flush();
  return true;
}

void NodeLink::give_up(Error why) {
  if (is_over_) return;
  is_over_ = true;
  failure_ = std::move(why);
  socket_.close();
}

void NodeLink::send(const stream::FromClient& message) {
  if (is_over_) return;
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
