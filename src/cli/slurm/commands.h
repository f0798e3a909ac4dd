#pragma once

#include "cli/common/command.h"

namespace gangway::cli {

// Each is run through a link of its name, or as `gangway NAME`.
std::span<const Command> slurm_commands();

int sbatch_main(int argc, char** argv);
int srun_main(int argc, char** argv);
int salloc_main(int argc, char** argv);
int squeue_main(int argc, char** argv);
int sinfo_main(int argc, char** argv);
int sacct_main(int argc, char** argv);
int scontrol_main(int argc, char** argv);
int scancel_main(int argc, char** argv);
int sacctmgr_main(int argc, char** argv);
int sshare_main(int argc, char** argv);
int sprio_main(int argc, char** argv);
int sstat_main(int argc, char** argv);
int sreport_main(int argc, char** argv);
int seff_main(int argc, char** argv);

}  // namespace gangway::cli
