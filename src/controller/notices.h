#pragma once

// What the mail command and the site's hook are told. Users' text has its control characters replaced.

#include <string>
#include <vector>

#include "model/commands.h"
#include "model/policy.h"

namespace gangway::controller {

enum class Occasion : std::uint8_t { Begin, End, Fail, Requeue, TimeLimit, NearLimit, InvalidDependency };

struct Notice {
  Occasion occasion = Occasion::Begin;
  Job job;
  Instant at;
  // For NearLimit.
  std::uint32_t percentage = 0;
  // Set where it speaks for the job's whole array.
  std::optional<Progress> array;
};

struct NoticeSite {
  Notifications programs;
  std::string cluster_name;
  TimeZone zone;
  // What each program starts with.
  std::string environment;
};

struct SiteCall {
  std::vector<std::string> command;
  std::string environment;
  std::string input;
};

SiteCall hook_call(const Notice& notice, const NoticeSite& site);
// One for each address that is plain.
std::vector<SiteCall> mail_calls(const Notice& notice, const NoticeSite& site);

}  // namespace gangway::controller
