#pragma once

// sacctmgr's fields: what each shows, and what setting it does to an account, a member or a priority class.

#include <string>
#include <string_view>

#include "cli/slurm/scontrol_session.h"

namespace gangway::cli::sacctmgr {

enum class Kind : std::uint8_t { User, Account, Association, Cluster, Qos, Coordinator };

// Null for a word that names no entity.
const Kind* find_kind(std::string_view typed);

// An account, a user within one, or a priority class, in a policy that has its built-ins.
struct Subject {
  const wire::ClusterInfo& info;
  Policy& policy;
  Account* account = nullptr;
  Member* member = nullptr;
  PriorityClass* qos = nullptr;
  // Empty is the controller's own.
  std::string_view cluster;
};

struct Assignment {
  std::string_view value;
  // '=', or the sign of "+=" and "-=".
  char how = '=';
};

struct Field {
  scontrol::Keyword keyword;
  std::string_view heading;
  std::size_t width = 0;
  // Null for one that is always blank.
  std::string (*show)(const Subject&) = nullptr;
  // Null for one that cannot be set.
  Result<> (*set)(const Subject&, Assignment) = nullptr;
};

const Field* find_field(std::string_view typed);

// KEY=VALUE, KEY+=VALUE or KEY-=VALUE.
Result<> apply_setting(const Subject& subject, std::string_view word);

}  // namespace gangway::cli::sacctmgr
