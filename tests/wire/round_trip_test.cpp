#include <gtest/gtest.h>

#include <random>

#include "wire/calls.h"
#include "wire/frame.h"

namespace gangway::wire {
namespace {

using namespace std::string_literals;

ClientMessage submission() {
  Submit call{.script = "#!/bin/sh\necho \xFF\n", .environment = "A=1\0B=\xC3\0"s};
  call.command.spec.name = "caf\xE9";
  call.command.spec.held = true;
  call.command.spec.program.arguments = {"", "two words"};
  return {.key = {.value = "\0key"s, .resent = true}, .call = std::move(call)};
}

TEST(Wire, ACallComesBackWholeThoughItIsNotUtf8) {
  const ClientMessage message = decode<ClientMessage>(encode(submission())).value();
  EXPECT_EQ(message.key.value, "\0key"s);
  EXPECT_TRUE(message.key.resent);
  const auto& call = std::get<Submit>(message.call);
  EXPECT_EQ(call.script, "#!/bin/sh\necho \xFF\n");
  EXPECT_EQ(call.environment, "A=1\0B=\xC3\0"s);
  EXPECT_EQ(call.command.spec.name, "caf\xE9");
  EXPECT_TRUE(call.command.spec.held);
  EXPECT_EQ(call.command.spec.program.arguments, (std::vector<std::string>{"", "two words"}));
}

TEST(Wire, AFieldOfALaterVersionIsSkipped) {
  const std::string bytes = encode(submission());
  const std::string field_100 = "\xA2\x06\x03new";
  EXPECT_EQ(encode(decode<ClientMessage>(bytes + field_100).value()), bytes);
}

TEST(Wire, DamagedBytesAreRefusedOrReadAsSomeWholeMessage) {
  const std::string whole = encode(submission());
  EXPECT_FALSE(decode<ClientMessage>(whole.substr(0, whole.size() - 1)));
  for (unsigned seed = 0; seed < 5000; ++seed) {
    std::mt19937 random{seed};
    std::string bytes = whole;
    for (int count = 0; count < 2; ++count) bytes[random() % bytes.size()] = static_cast<char>(random());
    const auto message = decode<ClientMessage>(bytes);
    if (!message) continue;
    const std::string again = encode(*message);
    ASSERT_EQ(encode(decode<ClientMessage>(again).value()), again) << seed;
  }
}

TEST(Wire, FramesComeOutWholeWhereverTheStreamIsCut) {
  const std::string bytes = encode(submission());
  const std::string stream = frame(submission()) + frame(submission());
  for (std::size_t piece = 1; piece <= stream.size(); ++piece) {
    FrameReader reader;
    std::vector<std::string> messages;
    for (std::size_t at = 0; at < stream.size(); at += piece) {
      reader.append(std::string_view{stream}.substr(at, piece));
      while (const auto message = reader.next().value()) messages.emplace_back(*message);
    }
    ASSERT_EQ(messages, (std::vector{bytes, bytes})) << piece;
  }
}

TEST(Wire, AnOversizedFrameIsRefusedAtItsHeader) {
  FrameReader reader;
  reader.append("\x01\0\0\x01"s);
  EXPECT_EQ(reader.next().error().fault, Fault::TooLarge);
}

}  // namespace
}  // namespace gangway::wire
