#pragma once

#include <functional>
#include <optional>

#include "importer/site.h"
#include "model/job.h"
#include "model/usage.h"

namespace gangway::importer {

struct SlurmExports {
  // Of slurm.conf. The other files are found beside it.
  std::string path;
  // From `sacctmgr dump` and `sacctmgr -P show qos`.
  std::optional<sim::LogFile> dump;
  std::optional<sim::LogFile> classes;
  // From `scontrol show reservations`.
  std::optional<sim::LogFile> reservations;
  Instant now;
};

// Fails only for a file that cannot be opened or is of another kind. Faulty lines go into the ledger.
Result<> import_slurm(Site& site, SlurmExports& exports);
// As slurm.conf has it.
Result<std::string> slurm_cluster_name(const std::string& path);

inline constexpr std::string_view kSacctColumns =
    "JobIDRaw,JobID,User,UID,Group,GID,Account,Partition,QOS,State,ExitCode,Submit,Eligible,Start,End,"
    "Suspended,Timelimit,NodeList,ReqTRES,AllocTRES,WorkDir,JobName";

// All of them. Unless states are named, sacct leaves out the jobs that never became eligible.
inline constexpr std::string_view kSacctStates = "BF,CA,CD,DL,F,NF,OOM,PD,PR,R,S,TO";

// The ended jobs of `sacct -P`, whose times are in the local zone. It raises the site's next id past all
// others too.
Result<> read_slurm_jobs(Site& site, sim::LogFile& file, const std::function<Result<>(Job)>& keep);
// From `sshare -aP`.
Result<std::vector<UsageRecord>> read_slurm_usage(Site& site, sim::LogFile& file, Instant now);

}  // namespace gangway::importer
