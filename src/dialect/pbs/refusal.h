#pragma once

// Errors in the words and with the exit statuses that PBS's users know.

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"

namespace gangway::pbs {

// Most are the server's error number modulo 256.
enum class Status : std::uint8_t {
  Failed = 1,
  Usage = 2,
  ResourceOutsideSelect = 5,
  NodesWithSelect = 6,
  Finished = 35,
  UnknownJob = 153,
  Denied = 159,
  UnknownSignal = 165,
  BadValue = 166,
  JobIsRunning = 167,
  BadState = 168,
  UnknownQueue = 170,
  QueueClosed = 173,
  QueueDenied = 174,
  NotRerunnable = 180,
  UnknownResource = 187,
  OverLimits = 188,
  BadAccount = 193,
  BadDependency = 194,
};

struct Refusal {
  Status status = Status::Failed;
  // What scripts match on. Empty if it has been reported already.
  std::string words;
  // The cause and the fix, for people.
  std::string advice;
};

template <class T = void>
using Checked = tl::expected<T, Refusal>;

tl::unexpected<Refusal> refuse(Refusal refusal);
tl::unexpected<Refusal> refuse(Status status, std::string words, std::string advice = {});
tl::unexpected<Refusal> refuse(const Error& error);
// "illegal -p value".
tl::unexpected<Refusal> refuse_option(char letter, std::string_view value, std::string_view fix);
tl::unexpected<Refusal> refuse_value(std::string_view attribute, std::string_view value,
                                     std::string_view fix);

}  // namespace gangway::pbs
