#include "cli/common/step_usage.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "client/node_socket.h"
#include "os/clock.h"
#include "wire/frame.h"
#include "wire/stream_messages.h"

namespace gangway::cli {
namespace {

namespace stream = wire::stream;

// Within what one user may have open to an agent or a keeper.
constexpr std::size_t kNodesAtOnce = 32;

Result<os::Descriptor> ask_node(const StartedStep& located, std::size_t slot) {
  Result<os::Descriptor> socket = connect_to_node(located.stream_addresses.at(slot));
  const stream::Attach question{
      .key = located.step.key, .purpose = stream::Attach::Purpose::Measure, .ticket = located.ticket};
  const std::string frame = wire::frame(stream::FromClient{question});
  if (socket) ::send(socket->get(), frame.data(), frame.size(), MSG_NOSIGNAL);
  return socket;
}

Result<Usage> read_answer(const os::Descriptor& socket, Duration deadline) {
  for (wire::FrameReader frames;;) {
    const auto bytes = frames.next();
    if (!bytes) return fail(bytes.error());
    if (*bytes) {
      const Result<stream::ToClient> message = wire::decode<stream::ToClient>(**bytes);
      if (!message) return fail(message.error());
      if (const auto* measured = std::get_if<stream::Measured>(&*message)) return measured->usage;
      if (const auto* refused = std::get_if<stream::Refused>(&*message)) return fail(refused->error);
      return fail(Fault::Invalid, "its keeper is from a version that cannot measure");
    }
    pollfd waiting{.fd = socket.get(), .events = POLLIN};
    const Duration left = std::max(deadline - os::monotonic_now(), Duration{});
    std::array<char, 512> block{};
    const bool is_ready = ::poll(&waiting, 1, static_cast<int>(left.count())) > 0;
    const ssize_t count = is_ready ? ::read(socket.get(), block.data(), block.size()) : 0;
    if (count <= 0) return fail(Fault::Unreachable, "it does not answer");
    frames.append({block.data(), static_cast<std::size_t>(count)});
  }
}

}  // namespace

Measurement measure_step(const StartedStep& located, Duration patience) {
  const std::vector<Slot>& slots = located.step.slots;
  Measurement measured;
  for (std::size_t first = 0; first < slots.size(); first += kNodesAtOnce) {
    std::vector<std::pair<std::size_t, Result<os::Descriptor>>> asked;
    for (std::size_t slot = first; slot < std::min(first + kNodesAtOnce, slots.size()); ++slot) {
      if (!slots[slot].released) asked.emplace_back(slot, ask_node(located, slot));
    }
    const Duration deadline = os::monotonic_now() + patience;
    for (const auto& [slot, socket] : asked) {
      const Result<Usage> usage = socket ? read_answer(*socket, deadline) : fail(socket.error());
      if (usage) {
        measured.usage += *usage;
      } else if (usage.error().fault != Fault::UnknownStep) {
        measured.left_out.push_back({.place = slots[slot].node, .problem = usage.error().text()});
      }
    }
  }
  return measured;
}

}  // namespace gangway::cli
