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
    {{nullptr, 'M', "USERS", "send mail to these addresses, not to you"}},
    {{nullptr, 'm', "EVENTS",
      "send mail at a (abort, by default), b (begin), e (end) or n (never); j for each subjob"}},
    {{nullptr, 'c', "SPEC", "jobs are not checkpointed"}, Support::NoEffect, "n u"},
    {{nullptr, 'R', "o|e|oe", "remove these output files if the job succeeds"}},
});

inline constexpr auto kJobAttributes = std::to_array<Flag>({
    {{"depend", 0, "TYPE:ID,...",
      "after, afterok, afternotok, afterany, their before forms, on:COUNT or runone"}},
    {{"max_run_subjobs", 0, "N", "run at most so many subjobs at once"}},
    {{"stagein", 0, "LOCAL@HOST:PATH,...", "copy these files to the job before its script runs"}},
    {{"stageout", 0, "LOCAL@HOST:PATH,...", "copy these files from the job after it"}},
    {{"sandbox", 0, "PRIVATE", "run in a new directory, which is removed afterwards"}},
    {{"group_list", 0, "GROUPS", "a job has the group that its submitter had; use sg or newgrp"},
     Support::NoEffect},
    {{"run_count", 0, "N", "runs are counted from the first"}, Support::NoEffect, "0"},
    {{"release_nodes_on_stageout", 0, "BOOLEAN", "a job keeps its nodes until its files are copied"},
     Support::NoEffect},
    {{"x", 0, "TEXT", "it is for Moab"}, Support::NoEffect},
    {{"create_resv_from_job", 0, "BOOLEAN",
      "at its start, reserve its nodes for you until its walltime ends"}},
});

}  // namespace gangway::pbs
