#include "cli/slurm/commands.h"

#include <initializer_list>

namespace gangway::cli {

std::span<const Command> slurm_commands() {
  static const std::initializer_list<Command> kCommands{
      {"sbatch", sbatch_main, "submit a batch script"},
      {"srun", srun_main, "run tasks and stay attached to them"},
      {"salloc", salloc_main, "get an allocation and run a command in it"},

      {"squeue", squeue_main, "list waiting and running jobs"},
      {"sinfo", sinfo_main, "list partitions and nodes"},
      {"sacct", sacct_main, "list past and present jobs and their steps"},
      {"sstat", sstat_main, "show what running steps have used so far"},
      {"sshare", sshare_main, "list accounts' shares and usage"},
      {"sprio", sprio_main, "list the parts of waiting jobs' priorities"},
      {"sreport", sreport_main, "report usage by account, user and size of job"},
      {"seff", seff_main, "compare what a job used with what it held"},

      {"scontrol", scontrol_main, "show and change jobs, nodes and reservations"},
      {"scancel", scancel_main, "cancel or signal jobs"},
      {"sacctmgr", sacctmgr_main, "show and change accounts, users and priority classes"},
  };
  return kCommands;
}

}  // namespace gangway::cli
