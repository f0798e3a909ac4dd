#pragma once

#include <optional>
#include <string>

#include "controller/edge.h"
#include "os/cluster_directory.h"
#include "store/postgres/election.h"

namespace gangway::controller {

// What a controller brings to the election on a shared store.
struct Candidacy {
  os::ClusterDirectory directory;
  std::string url;
  std::string config_path;
  store::postgres::Candidate self;
  // Policy::leader_timeout.
  Duration timeout{};

  // A leader beats, and others look, at this interval.
  [[nodiscard]] Duration interval() const;
};

// Gives the store the directory's certificate authority, or the directory the store's.
Result<> share_authority(store::postgres::Election& election, const os::ClusterDirectory& directory);

// Returns the election once this controller has won it, or nothing after SIGTERM. It holds the pid file
// "standby" from when it has seen that another leads. With `is_patient` it also waits for a server that is
// away from the start.
Result<std::optional<store::postgres::Election>> stand_by(const Candidacy& candidacy, const Variant& variant,
                                                          bool is_patient);

}  // namespace gangway::controller
