#pragma once

// The rows that the tables of qsub and qalter have in common.

#include <array>

#include "cli/pbs/command_line.h"

namespace gangway::pbs {

inline constexpr auto kJobFlags = std::to_array<Flag>({
    {{nullptr, 'N', "NAME", "the job's name"}},
    {{nullptr, 'l', "LIST", "resources, as in select=2:ncpus=4:mem=8gb,walltime=1:00:00; it may repeat"}},
    {{nullptr, 'o', "PATH", "the file or directory for standard output"}},
    {{nullptr, 'e', "PATH", "the file or directory for standard error"}},
    {{nullptr, 'j', "oe|eo|n", "write both streams to the output file, or to the error file"}},
    {{nullptr, 'a', "TIME", "start no sooner than [[[[CC]YY]MM]DD]hhmm[.SS]"}},
    {{nullptr, 'A', "NAME", "charge the job to this account"}},
    {{nullptr, 'P', "NAME", "a project, which listings show"}},
    {{nullptr, 'p', "N",
      "from -1024 to 1023; below zero the job counts as that many minutes younger, and above zero it is only "
      "shown"}},
    {{nullptr, 'r', "y|n", "whether the job may be run again from its start"}},
    {{nullptr, 'S', "PATH", "the shell that logs in, and that reads a script with no #! line"}},
    {{nullptr, 'u', "USER", "it must be you"}},
    {{nullptr, 'M', "USERS", "mail addresses, which listings show"}},
    {{nullptr, 'm', "EVENTS", "no mail is sent"}, Support::NoEffect, "n"},
    {{nullptr, 'c', "SPEC", "jobs are not checkpointed"}, Support::NoEffect, "n u"},
    {{nullptr, 'R', "STREAMS", "output files are not removed"}, Support::NoEffect},
});

inline constexpr auto kJobAttributes = std::to_array<Flag>({
    {{"depend", 0, "TYPE:ID,...", "after, afterok, afternotok, afterany, their before forms, or on:COUNT"}},
    {{"max_run_subjobs", 0, "N", "run at most so many subjobs at once"}},
    {{"group_list", 0, "GROUPS", "a job has the group that its submitter had; use sg or newgrp"},
     Support::NoEffect},
    {{"sandbox", 0, "PRIVATE", "a job starts at home, and has a private $TMPDIR"},
     Support::NoEffect,
     "HOME home"},
    {{"run_count", 0, "N", "runs are counted from the first"}, Support::NoEffect, "0"},
    {{"release_nodes_on_stageout", 0, "BOOLEAN", "nothing is staged out"}, Support::NoEffect},
    {{"x", 0, "TEXT", "it is for Moab"}, Support::NoEffect},
    {{"stagein", 0, "LIST", "copy the files in the script"}, Support::Refused},
    {{"stageout", 0, "LIST", "copy the files in the script"}, Support::Refused},
    {{"create_resv_from_job", 0, "BOOLEAN", "reserve the nodes with pbs_rsub"}, Support::Refused},
});

}  // namespace gangway::pbs
