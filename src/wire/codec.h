#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace gangway::wire {

// Protocol Buffers' encoding, straight from and to the program's own types. These are instantiated for each
// whole message or stored row (GANGWAY_CODEC), in the source file that holds its schema.

// Appends to `out`.
template <class Message>
void encode_to(std::string& out, const Message& message);

// Unknown fields are skipped and missing ones keep their defaults, so neighbouring versions understand each
// other.
template <class Message>
Result<Message> decode(std::string_view bytes);

template <class Message>
std::string encode(const Message& message) {
  std::string out;
  encode_to(out, message);
  return out;
}

}  // namespace gangway::wire
