#pragma once

#include <optional>
#include <string_view>

#include "wire/codec.h"
#include "wire/stream_messages.h"

namespace gangway {

// Empty for any other message. `Variant` is stream::ToClient or stream::FromClient.
template <class Variant>
std::optional<wire::stream::Segment> segment_in(std::string_view bytes) {
  Result<Variant> message = wire::decode<Variant>(bytes);
  auto* segment = message ? std::get_if<wire::stream::Segment>(&*message) : nullptr;
  if (segment == nullptr) return std::nullopt;
  return std::move(*segment);
}

}  // namespace gangway
