#pragma once

// Comes before each file of wire tables, and enters every type that has a codec.

#include "formats/description.h"
#include "formats/sampler.h"
// wire/calls.h only declares its enumerations.
#include "model/report.h"

namespace gangway::formats {

struct Kind {
  std::string (*describe)(std::string_view bytes);
  // Encoded.
  std::vector<std::string> (*samples)(Sampler& sampler);
};

inline std::map<std::string, Kind>& catalogue() {
  static std::map<std::string, Kind> kinds;
  return kinds;
}

template <class Message>
bool enter(const char* name) {
  const Kind kind{.describe = [](std::string_view bytes) -> std::string {
                    const Result<Message> message = wire::decode<Message>(bytes);
                    return message ? describe(*message, "  ") : "  cannot be decoded\n";
                  },
                  .samples =
                      [](Sampler& sampler) {
                        std::vector<std::string> samples;
                        for (bool is_done = false; !is_done;) {
                          Message message{};
                          is_done = sampler.fill(message, "message");
                          samples.push_back(wire::encode(message));
                        }
                        return samples;
                      }};
  return catalogue().emplace(name, kind).second;
}

}  // namespace gangway::formats

namespace gangway::wire {
template <class Message>
const bool kIsCatalogued = false;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#undef GANGWAY_CODEC
#define GANGWAY_CODEC(Message)                                \
  template void encode_to(std::string&, const Message&);      \
  template Result<Message> decode<Message>(std::string_view); \
  template <>                                                 \
  const bool kIsCatalogued<Message> = formats::enter<Message>(#Message)
// NOLINTEND(bugprone-macro-parentheses)
