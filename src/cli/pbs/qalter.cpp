#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "cli/common/job_list.h"
#include "cli/pbs/commands.h"
#include "cli/pbs/job_flags.h"
#include "cli/pbs/job_options.h"
#include "dialect/pbs/attributes.h"
#include "dialect/pbs/staging.h"
#include "os/clock.h"

namespace gangway::pbs {
namespace {

constexpr auto kFlags =
    joined(std::to_array<Flag>({
               {{nullptr, 'h', "TYPES", "the holds that it is to have: n, or some of u, o and s"}},
               {{nullptr, 'k', "LETTERS",
                 "write o or e in place from the start; its files stay where they were to go"}},
           }),
           kJobFlags);

bool is_about_time(std::string_view name) { return name.ends_with("walltime") || name == "cput"; }

tl::unexpected<Refusal> refuse_running(std::string_view attribute, const std::string& id) {
  return refuse(Status::JobIsRunning,
                fmt::format("Cannot modify attribute while job running {} {}", attribute, id),
                "of a running job, only the time limit, the name, the holds and -r can change");
}

Checked<> check_running(const Invocation& invocation, const ResourceList& typed, const std::string& id) {
  for (const auto& [name, value] : typed.entries) {
    if (!is_about_time(name)) return refuse_running(std::string{kResourcePrefix} + name, id);
  }
  constexpr auto kFixed = std::to_array<std::pair<char, std::string_view>>({{'a', "Execution_Time"},
                                                                            {'A', "Account_Name"},
                                                                            {'e', "Error_Path"},
                                                                            {'j', kJoinKey},
                                                                            {'k', kKeepKey},
                                                                            {'o', "Output_Path"},
                                                                            {'R', kRemoveKey},
                                                                            {'S', "Shell_Path_List"}});
  for (const auto& [letter, attribute] : kFixed) {
    if (invocation.has(letter)) return refuse_running(attribute, id);
  }
  for (const std::string_view attribute :
       {std::string_view{"depend"}, kStageInKey, kStageOutKey, kSandboxKey}) {
    if (invocation.find(attribute)) return refuse_running(attribute, id);
  }
  return {};
}

// One form of request takes the place of the other.
bool is_displaced(std::string_view name, const ResourceList& typed) {
  const BuiltIn* known = find_built_in(name);
  return typed.find("select") && known != nullptr &&
         (known->is_in_chunks || name == "nodes" || name == "procs");
}

Checked<> change_resources(JobChanges& changes, const Job& job, const ResourceList& typed, Server& server) {
  const auto note = [&](std::string_view name, std::string_view value) {
    changes.record.set(fmt::format("{}{}", kResourcePrefix, name), value);
  };
  ResourceList list = recorded_resources(job.program->record);
  std::erase_if(list.entries, [&](const DialectRecord::Entry& entry) {
    if (is_displaced(entry.key, typed)) note(entry.key, "");
    return is_displaced(entry.key, typed);
  });
  for (const auto& [name, value] : typed.entries) {
    list.set(name, value);
    note(name, value);
  }
  const bool changes_size = !std::ranges::all_of(typed.entries, is_about_time, &DialectRecord::Entry::key);
  if (changes_size && job.program->dialect != Dialect::Pbs && !typed.find("select"))
    return refuse_value("Resource_List.select", "",
                        "the job did not come from qsub, so give all of its select");
  Checked<Request> request = request_for(list, server);
  if (!request) return refuse(request.error());
  if (changes_size) {
    request->partitions = job.request->partitions;
    request->reservation = job.request->reservation;
    request->account = job.request->account;
    loosen_to_fit(*request, server);
    changes.groups = std::move(request->groups);
    if (job.program->dialect == Dialect::Pbs) changes.pools = std::move(request->pools);
  }
  changes.cpu_time = parse_duration(typed.find("cput").value_or(""));
  changes.expected_run = parse_duration(typed.find("soft_walltime").value_or(""));
  const bool changes_bounds = typed.find("min_walltime") || typed.find("max_walltime");
  if (changes_bounds && job.state == State::Pending) {
    changes.time_limit = request->time_limit;
    changes.min_time = request->min_time;
  } else {
    changes.time_limit = parse_duration(typed.find("walltime").value_or(""));
  }
  return {};
}

Checked<> change_files(JobChanges& changes, const Job& job, const Invocation& invocation, Server& server) {
  if (!invocation.has_any("oej")) return {};
  Program program = *job.program;
  for (const auto& [stream, letter] : {std::pair{Stream::Output, 'o'}, {Stream::Error, 'e'}}) {
    Checked<std::string> pattern{program.record.find(path_key(stream))
                                     .value_or(stream == Stream::Output ? program.output : program.error)};
    if (const auto typed = invocation.find(letter))
      pattern = typed_pattern(*typed, stream, {job.name, job.array.is_set()}, server);
    if (!pattern) return refuse(pattern.error());
    program.record.set(path_key(stream), *pattern);
    if (program.dialect == Dialect::Pbs) changes.record.set(path_key(stream), *pattern);
  }
  record_attributes(program.record, invocation);
  route_streams(program);
  changes.output = std::move(program.output);
  changes.error = std::move(program.error);
  return {};
}

Checked<JobChanges> changes_for(const Job& job, const Invocation& invocation, const ResourceList& typed,
                                Server& server) {
  JobChanges changes{.array_throttle =
                         parse_number<std::uint32_t>(invocation.find("max_run_subjobs").value_or(""))};
  changes.name = invocation.find('N');
  changes.account = invocation.find('A');
  changes.not_before = parse_instant(invocation.find('a').value_or(""), os::now());
  if (const auto rerunnable = invocation.find('r')) changes.may_requeue = *rerunnable == "y";
  if (job.state == State::Pending) changes.nice = nice_of(invocation);
  changes.reserves_its_nodes = parse_boolean(invocation.find(kReserveKey).value_or(""));
  record_attributes(changes.record, invocation);
  return (typed.entries.empty() ? Checked<>{} : change_resources(changes, job, typed, server))
      .and_then([&] { return change_files(changes, job, invocation, server); })
      .map([&] { return std::move(changes); });
}

Checked<> set_holds(const JobName& name, const Holds& wanted, Server& server) {
  const Holds others{
      .by_user = !wanted.by_user, .by_operator = !wanted.by_operator, .by_system = !wanted.by_system};
  return server.control(name, action::Hold{.which = wanted}).and_then([&] {
    return server.control(name, action::Release{others});
  });
}

Checked<> alter(const JobName& name, const Invocation& invocation, const ResourceList& typed,
                Server& server) {
  const Result<wire::JobPage> page =
      cli::fetch_jobs(server.client, wire::ListJobs{.filter = {.jobs = {name.ref}}});
  if (!page) return refuse(page.error());
  // The controller says whether it is unknown or has finished.
  if (page->jobs.empty()) return server.control(name, action::Update{});
  const Job& job =
      std::ranges::min_element(page->jobs, {}, [](const JobView& view) { return view.job.state; })->job;
  if (job.state != State::Pending) {
    if (auto allowed = check_running(invocation, typed, to_string(name, page->cluster_name)); !allowed)
      return allowed;
  }
  const Checked<Depend> depend = depend_of(invocation, server);
  if (!depend) return refuse(depend.error());
  Checked<JobChanges> changes = changes_for(job, invocation, typed, server);
  if (!changes) return refuse(changes.error());
  const bool has_only_followers = !depend->followers.empty() && depend->own.rivals.empty() &&
                                  depend->own.status() == DependencyStatus::Met;
  if (invocation.find("depend") && !has_only_followers) changes->dependencies = depend->own;
  const std::optional<Holds> holds = parse_holds(invocation.find('h').value_or(""));
  return server.control(name, action::Update{std::move(*changes)})
      .and_then([&] { return add_followers(*depend, name.ref.id, server); })
      .and_then([&] { return holds ? set_holds(name, *holds, server) : Checked<>{}; });
}

Checked<int> qalter(const Invocation& invocation) {
  if (const auto holds = invocation.find('h'); holds && !parse_holds(*holds))
    return refuse_option('h', *holds, "write n, or some of the letters u, o and s");
  if (auto sound = check_job_options(invocation); !sound) return refuse(sound.error());
  if (invocation.operands.empty()) return refuse_usage(kQalter);
  Server server;
  if (auto allowed = check_user(invocation, server); !allowed) return refuse(allowed.error());
  ResourceList typed;
  add_resources(typed, invocation, false);
  const int status = for_each_operand(invocation, invocation.operands, [&](const std::string& operand) {
    return server.job_named(operand).and_then(
        [&](const JobName& name) { return alter(name, invocation, typed, server); });
  });
  warn_of_idle_options(invocation);
  warn_of_idle("qalter", idle_resources(typed));
  return status;
}

}  // namespace

constexpr Manual kQalter{"qalter", "change jobs", "OPTION... JOB...", kFlags, qalter, kJobAttributes};

}  // namespace gangway::pbs
