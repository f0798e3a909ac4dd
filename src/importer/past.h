#pragma once

// Puts what another scheduler remembers into a cluster's store. Doing it again adds only what is new.

#include <map>
#include <memory>

#include "importer/site.h"
#include "os/cluster_directory.h"
#include "os/descriptor.h"
#include "store/store.h"

namespace gangway::importer {

class PastWriter {
 public:
  // The cluster's controller must not be running, and cannot start while this lasts.
  static Result<PastWriter> open(const os::ClusterDirectory& directory);

  // An ended job. Of two records with one number, the later stands.
  Result<> add(Job job);
  // Only for those who have none yet, since the cluster's own must not be lost. Without accounts, in the file
  // or in the store, all usage counts under the root.
  void add(std::vector<UsageRecord> usage, bool file_has_accounts);
  // Takes them out of the policy, and makes them as commands would have. Those that exist stay as they are.
  void take_accounts(Policy& policy);
  // Commits the rest, and returns what was done in sentences. What was left out goes into the ledger.
  Result<Names> finish(Site& site);

 private:
  Result<> commit();

  os::Descriptor lock_;
  std::string place_;
  std::unique_ptr<store::Store> store_;
  std::unique_ptr<store::Reader> reader_;
  Snapshot before_;
  Changes changes_;
  // Each user's latest runs, by their ends.
  std::map<std::string, std::multimap<Instant, PastRun>> runs_;
  std::int64_t new_jobs_ = 0;
  std::int64_t known_jobs_ = 0;
  std::vector<JobId> clashes_;
  Names done_;
};

}  // namespace gangway::importer
