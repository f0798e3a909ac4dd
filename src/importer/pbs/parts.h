#pragma once

// The steps of `import_pbs`, in their order.

#include <set>

#include "importer/pbs/import.h"

namespace gangway::importer {

struct PbsSite {
  Site& site;
  Instant now;
  // With the attributes of the default scheduler.
  Record server;
  Record sched_config;
  std::vector<Record> queues;
  std::vector<Record> vnodes;
  // By name: "long", "boolean", "string_array".
  std::map<std::string, std::string> resource_types;

  // What the scheduler's settings say that bears on the later steps.
  bool uses_node_priority = true;
  bool orders_by_queue = true;
  // Jobs in queues of this priority or more displace others; empty if none do.
  std::optional<std::int32_t> express_priority;
  std::string dedicated_prefix;
  // Of the queues that start jobs only in prime time, and only outside it.
  Names prime_prefixes;
  // The hosts with each label, and those that are kept for each queue.
  std::map<std::string, Names> labelled;
  std::map<std::string, Names> kept_for;
  Names hosts;
  std::set<std::string> exclusive_hosts;
};

// qmgr's commands, which may define nodes too.
Result<> read_qmgr(PbsSite& pbs, sim::LogFile& file);
Result<> read_pbsnodes(PbsSite& pbs, sim::LogFile& file);
void read_sched_config(PbsSite& pbs, sim::LogFile& file);

// `folder` is that of sched_config, with its slash; nothing if there is none.
Result<> import_pbs_scheduler(PbsSite& pbs, const std::optional<std::string>& folder);
void import_pbs_nodes(PbsSite& pbs);
void import_pbs_server(PbsSite& pbs);

Result<Duration> parse_pbs_duration(std::string_view text);
Result<bool> parse_pbs_boolean(std::string_view text);

}  // namespace gangway::importer
