#pragma once

// The mail that a job's owner has asked for, in either dialect's words.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/program.h"

namespace gangway {

inline constexpr std::string_view kMailTypes =
    "none|begin|end|fail|requeue|all|invalid_depend|stage_out|time_limit|time_limit_90|time_limit_80|"
    "time_limit_50|array_tasks";

struct MailWishes {
  bool begin = false;
  bool end = false;
  bool fail = false;
  // As PBS has it: the system or someone else has ended the job.
  bool abort = false;
  bool requeue = false;
  bool invalid_dependency = false;
  bool time_limit = false;
  // Otherwise an array has one mail for its first start and one for its last end.
  bool each_task = false;
  // Of the time limit, rising.
  std::vector<std::uint32_t> percentages;

  [[nodiscard]] bool any() const {
    return begin || end || fail || abort || requeue || invalid_dependency || time_limit ||
           !percentages.empty();
  }
};
MailWishes mail_wishes(const Program& program);

// As typed. None means the job's owner.
std::vector<std::string> mail_addresses(const Program& program);
// No mail program takes such a one for an option, a file or a command.
bool is_plain_address(std::string_view address);

}  // namespace gangway
