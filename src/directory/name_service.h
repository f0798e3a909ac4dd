#pragma once

// What NSS says of users and groups. Each call may block for as long as a directory server likes.

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "model/user.h"

namespace gangway::directory {

enum class Detail : std::uint8_t { Name, GroupIds, GroupNames };

struct Question {
  // A user's name or uid, or "@" with a group's name, as someone has typed it. Empty for a process's ids.
  std::string name;
  std::uint32_t uid = 0;
  std::uint32_t gid = 0;
  Detail detail = Detail::Name;

  auto operator<=>(const Question&) const = default;
};

struct Profile {
  // An id without a name is named by its number, and a name that nobody has gets no ids.
  User user;
  bool is_known = false;
  std::string home;
  std::string shell;
  std::uint32_t own_gid = 0;
  // As the system lists them, whichever group a process has switched to.
  std::vector<std::uint32_t> group_ids;
  std::vector<std::string> group_names;
};

// Without the groups. It fails if a source could not say, which is not the same as knowing nobody.
Result<Profile> look_up(const Question& question);
// `earlier` are the groups that the user had the last time.
Result<Profile> with_groups(Profile profile, Detail detail, const std::vector<std::uint32_t>& earlier);

// On a thread that is left behind if it takes longer. For commands, and for a daemon that is starting.
std::optional<Result<Profile>> look_up_within(const Question& question, std::chrono::milliseconds patience);

}  // namespace gangway::directory
