#pragma once

// The steps of `import_slurm`, in their order.

#include "importer/slurm/files.h"
#include "importer/slurm/import.h"

namespace gangway::importer {

enum class Displacer : std::uint8_t { Nobody, Partitions, Classes };

struct SlurmSite {
  Site& site;
  std::string path;
  ConfFile conf;

  // What slurm.conf says that bears on the later steps.
  bool enforces_limits = false;
  bool enforces_classes = false;
  bool weighs_classes = false;
  bool weighs_partitions = false;
  Displacer displacer = Displacer::Nobody;
  BudgetPeriod budget_period = BudgetPeriod::Forever;
  bool has_dump = false;
  // Those of NodeSet lines, and "ALL".
  std::map<std::string, Names> node_sets;
  // Of priority classes, which bear only where a class is a partition's.
  std::map<std::string, Setting*> least_sizes;
};

Result<> import_slurm_settings(SlurmSite& slurm);
Result<> import_slurm_nodes(SlurmSite& slurm);
void import_slurm_classes(SlurmSite& slurm, std::vector<Record> classes);
void import_slurm_accounts(SlurmSite& slurm, std::vector<Record>& lines);
void import_slurm_partitions(SlurmSite& slurm);
Result<> import_slurm_reservations(Site& site, sim::LogFile& file, Instant now);

// Slurm's values, as they are read in several steps.
Result<Duration> parse_seconds(std::string_view text);
Result<WhenPreempted> parse_preempt_mode(std::string_view text);
// Raises the one grace time of the cluster to that of a partition or a class.
void carry_grace(SlurmSite& slurm, Setting& setting, Duration grace);

// The keys of one kind of limit; those that it lacks are empty.
struct LimitKeys {
  std::string_view running_jobs;
  std::string_view unfinished_jobs;
  std::string_view at_once;
  std::string_view widest_job;
  std::string_view longest_job;
};
// Changes only what the record names.
void carry_limits(const SlurmSite& slurm, Record& record, const LimitKeys& keys, Limits& limits,
                  std::string_view target);
void carry_amounts(const SlurmSite& slurm, Setting& setting, Amounts& amounts, std::string_view target);

}  // namespace gangway::importer
