// What comes over sockets.

#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "fuzz/targets/targets.h"
#include "pmi/pmi_server.h"
#include "wire/agent_messages.h"
#include "wire/calls.h"
#include "wire/frame.h"
#include "wire/keeper_messages.h"
#include "wire/opening.h"
#include "wire/stream_messages.h"

namespace gangway::fuzz {
namespace {

template <class Message>
void read_as(std::string_view bytes) {
  const Result<Message> message = wire::decode<Message>(bytes);
  if (!is_accepted(message)) return;
  const std::string written = wire::encode(*message);
  const Result<Message> again = wire::decode<Message>(written);
  require(again && wire::encode(*again) == written, "a message that was read can be written and read again");
}

// The corpus has the places: add at the end.
constexpr std::array kReaders{
    read_as<wire::ClientMessage>,    read_as<wire::Opening>,
    read_as<wire::Admission>,        read_as<wire::FromAgent>,
    read_as<wire::ToAgent>,          read_as<wire::ToKeeper>,
    read_as<wire::FromKeeper>,       read_as<wire::stream::FromClient>,
    read_as<wire::stream::ToClient>, read_as<wire::pmi::Plan>,
    read_as<wire::pmi::Message>,     read_as<wire::Answer<wire::JobPage>>,
};

// Until the end, or a refusal.
std::vector<std::string> frames_of(std::string_view stream, std::size_t piece) {
  wire::FrameReader reader;
  std::vector<std::string> frames;
  for (std::size_t at = 0; at < stream.size(); at += piece) {
    reader.append(stream.substr(at, piece));
    for (auto frame = reader.next(); !frame || *frame; frame = reader.next()) {
      if (!is_accepted(frame)) return frames;
      frames.emplace_back(**frame);
    }
  }
  return frames;
}

void serve_pmi(std::string_view input) {
  std::array<int, 2> ends{};
  require(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()) == 0, "there are sockets");
  const os::Descriptor task{ends[0]};
  pmi::PmiServer server{
      {.name = "job",
       .ranks_by_node = {IndexSet{0}},
       .ranks_here = 1,
       .ask = [](const wire::pmi::Body&, std::string_view payload, const pmi::Hub::OnAnswer& on_answer) {
         on_answer({.ok = true, .names = {{}}}, std::string{payload});
       }}};
  server.add(0, os::Descriptor{ends[1]});
  require(::send(task.get(), input.data(), input.size(), 0) == std::ssize(input), "the input fits a socket");
  ::shutdown(task.get(), SHUT_WR);
  const std::array ready{pollfd{.revents = POLLIN}};
  while (!server.is_deserted()) server.serve(ready);
}

}  // namespace

// The first byte says what kind of message the rest is, by itself or in frames.
void messages(std::string_view input) {
  if (input.empty()) return;
  const auto read = kReaders[static_cast<unsigned char>(input.front()) % kReaders.size()];
  input.remove_prefix(1);
  read(input);
  const std::vector<std::string> frames = frames_of(input, input.size());
  require(frames == frames_of(input, 3), "frames are the same wherever the stream is cut");
  for (const std::string& frame : frames) read(frame);
}

void pmi_commands(std::string_view input) {
  using pmi::Version;
  for (std::string unread{input}; const auto command = take_command(Version::Two, unread);) {
    // A semicolon that begins a name cannot be told from one that ends the value before it.
    const auto is_plain = [](const auto& pair) { return pair.first.find(';') == std::string::npos; };
    if (!std::ranges::all_of(*command, is_plain)) continue;
    std::string text = command_text(Version::Two, *command);
    require(take_command(Version::Two, text) == command && text.empty(), "a command reads back");
  }
  serve_pmi(input);
}

}  // namespace gangway::fuzz
