#pragma once

// The options that qsub and qalter share, and what they make of a job.

#include <optional>
#include <string>

#include "cli/pbs/command_line.h"
#include "cli/pbs/server.h"
#include "dialect/pbs/job_files.h"
#include "dialect/pbs/resources.h"
#include "dialect/pbs/syntax.h"

namespace gangway::pbs {

// Whether each value is well formed. The functions below rely on it.
Checked<> check_job_options(const Invocation& invocation);

// Lays the -l lists over `list`, or with `keeps_earlier` adds only what that lacks.
void add_resources(ResourceList& list, const Invocation& invocation, bool keeps_earlier);
// Those that have no effect, as in "-l vmem".
std::vector<std::string> idle_resources(const ResourceList& list);
Checked<Request> request_for(const ResourceList& list, Server& server);
// Takes the first of `looser_groups` that the cluster could run, if it could never run the request itself.
void loosen_to_fit(Request& request, Server& server);

// The attributes that are kept as typed.
void record_attributes(DialectRecord& record, const Invocation& invocation);
// What -o or -e names, from this directory.
Checked<std::string> typed_pattern(std::string_view typed, Stream stream, const FileNaming& naming,
                                   Server& server);
// Jobs cannot be moved ahead of other people's, so only a priority below zero counts.
std::optional<std::int32_t> nice_of(const Invocation& invocation);
// -u may name only the caller.
Checked<> check_user(const Invocation& invocation, Server& server);

Checked<Depend> depend_of(const Invocation& invocation, Server& server);
// Makes the targets of the `before` types wait for the job.
Checked<> add_followers(const Depend& depend, JobId job, Server& server);

// "u", "os" or "n".
std::optional<Holds> parse_holds(std::string_view letters);

}  // namespace gangway::pbs
