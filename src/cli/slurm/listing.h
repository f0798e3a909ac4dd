#pragma once

// What squeue, sinfo and sacct share as commands.

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "cli/common/job_list.h"
#include "cli/common/terminal.h"
#include "cli/slurm/slurm_errors.h"
#include "client/client.h"
#include "dialect/slurm/file_pattern.h"

namespace gangway::cli {

// An option's value as typed; the last one given stands.
using Typed = std::optional<std::string>;

// The options that all three have.
struct ListingOptions {
  // Set by --help and the like: print this and list nothing.
  Typed answer;
  Typed clusters;
  // The value of --json or --yaml, which names a release of Slurm's API and may be empty.
  Typed json;
  bool no_header = false;
};

// For rows of option tables.
template <auto kMember, class Settings>
Result<> keep_value(Settings& settings, std::string_view value) {
  settings.*kMember = std::string{value};
  return {};
}
template <auto kMember, class Settings>
Result<> switch_on(Settings& settings, std::string_view /*value*/) {
  settings.*kMember = true;
  return {};
}
// For an option that asks for what is always so here, such as --local.
template <class Settings>
Result<> always_so(Settings& /*settings*/, std::string_view /*value*/) {
  return {};
}
template <class Settings>
Result<> be_verbose(Settings& /*settings*/, std::string_view /*value*/) {
  set_verbose(true);
  return {};
}
// For --help and the like: the first one given is printed in place of a listing.
template <class Settings>
Result<> answer(Settings& settings, std::string text) {
  if (!settings.answer) settings.answer = std::move(text);
  return {};
}
template <class Settings>
Result<> answer_version(Settings& settings, std::string_view /*value*/) {
  return answer(settings, slurm_version_line() + '\n');
}
// For --helpstate.
std::string job_state_list();

// Takes the variable's value where the command line gave none.
void default_from(Typed& value, const char* variable);

// A failure that reads "COMMAND: error: text". `advice` follows on a terminal.
tl::unexpected<Error> listing_error(std::string text, std::string advice = {});
// The same with "fatal".
tl::unexpected<Error> listing_fatal(std::string text, std::string advice = {});
// A failure that reads just `text`.
tl::unexpected<Error> listing_refusal(std::string text, std::string advice = {});
// For -l together with -o.
tl::unexpected<Error> long_with_format();
// A failed call, as "lead: Slurm's words".
tl::unexpected<Error> call_failure(std::string_view lead, const Error& error);

// Prints the failure, if there is one, and returns the exit status.
int finish_listing(std::string_view command, const Result<>& result);
// Says which of the options and variables will have no effect.
void warn_of_unused(std::string_view command, const ListingOptions& options);

// A command's whole course, from its options to its exit status.
template <class Options>
int run_listing(std::string_view command, const Result<Options>& options, Result<> (*list)(const Options&)) {
  if (!options) return finish_listing(command, fail(options.error()));
  if (options->answer) {
    print(*options->answer);
    return finish_listing(command, {});
  }
  warn_of_unused(command, *options);
  return finish_listing(command, list(*options));
}

// Asks the controller at first need, on a connection of its own, since the need may arise between two pages.
class ClusterFacts {
 public:
  const Result<wire::ClusterInfo>& info();
  const Result<wire::ClusterInfo>& info_with_nodes();
  // These are empty or zero if the controller does not answer.
  std::string name();
  std::uint32_t most_node_cpus();
  std::optional<std::uint32_t> uid_of(const std::string& user);

 private:
  Client client_;
  std::optional<Result<wire::ClusterInfo>> info_;
  bool has_nodes_ = false;
  std::optional<std::uint32_t> most_node_cpus_;
  std::vector<User> users_;
};

// Those that -M names; none without it.
std::vector<std::string> listed_clusters(const Typed& clusters, ClusterFacts& cluster);
// Fails for a list of -M with a name that is not known.
Result<> check_clusters(std::string_view command, std::string_view clusters, ClusterFacts& cluster);

// Whether `refs` pick tasks out of this range, and none of them names it whole.
bool names_tasks_of(const std::vector<JobRef>& refs, const Job& range);
// True too if no nodes are named.
bool ran_on_any(const Step& step, const std::vector<std::string>& nodes);
// Slurm keeps the names of accounts and qualities of service in lower case, and takes them in either.
std::vector<std::string> also_in_lower_case(std::string_view list);
// Makes Slurm's default quality of service match the jobs that name none.
std::vector<std::string> priority_classes_named(std::string_view list);

// Absolute. Slurm shows a pattern that was given as it was typed, unless asked to expand it.
std::string stream_path(const Job& job, slurm::Stream stream, bool expand);

// A waiting array's record, made to stand for one of its tasks.
Job as_task(Job range, IndexSet::Index index);

// "Fri Dec 25 21:48:37 2026", and a line end.
std::string date_line();

// Calls `list` once or, with an interval, until it or the output fails.
Result<> repeat_listing(std::optional<std::uint32_t> interval_seconds, const std::function<Result<>()>& list);

}  // namespace gangway::cli
