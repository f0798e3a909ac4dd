// pbs_rsub, pbs_rstat, pbs_ralter and pbs_rdel.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>
#include <tuple>

#include "base/text.h"
#include "cli/common/job_list.h"
#include "cli/common/policy_edit.h"
#include "cli/common/terminal.h"
#include "cli/pbs/commands.h"
#include "cli/pbs/job_options.h"
#include "cli/pbs/layouts.h"
#include "cli/pbs/recurrence.h"
#include "cli/pbs/reservation_request.h"
#include "dialect/pbs/request.h"

namespace gangway::pbs {
namespace {

// Its own faults are not the controller's, and so end the edit with nothing to report.
template <class Change>
Checked<> edit(Server& server, const Change& change) {
  Checked<> changed;
  const Result<> sent = cli::edit_policy(server.client, [&](cli::PolicyDraft& draft) {
    changed = change(draft);
    return changed ? Result<>{} : fail(Error{});
  });
  if (!changed || sent) return changed;
  if (sent.error().fault == Fault::Busy || sent.error().fault == Fault::InUse)
    return refuse(Status::BadState, sent.error().text());
  return refuse(sent.error());
}

Checked<Reservation> reservation_named(std::string_view id, Server& server) {
  return server.info().and_then([&](const wire::ClusterInfo* info) -> Checked<Reservation> {
    const Policy& policy = info->cluster.policy;
    const std::size_t dot = std::min(id.find_first_of(".@"), id.size());
    const Reservation* found = find_named(policy.reservations, id);
    if (found == nullptr && names_server(id.substr(std::min(dot + 1, id.size())), policy.cluster_name))
      found = find_named(policy.reservations, id.substr(0, dot));
    if (found != nullptr) return *found;
    return refuse(Status::Failed, fmt::format("Unknown Reservation Id {}", id), "pbs_rstat lists them");
  });
}

Checked<> choose_nodes(Reservation& made, const Invocation& invocation, Server& server) {
  if (made.is_maintenance) {
    made.nodes = invocation.operands;
    return {};
  }
  ResourceList list;
  for (const auto& [flag, value] : invocation.given) {
    if (auto parsed = flag->letter == 'l' ? parse_resources(value).map([](const auto&) {}) : Checked<>{};
        !parsed)
      return parsed;
  }
  add_resources(list, invocation, false);
  return request_for(list, server).and_then([&](const Request& request) {
    return server.info(true).and_then(
        [&](const wire::ClusterInfo* info) { return set_nodes(made, request, info->cluster); });
  });
}

// The answer is known at once, so without -I a denial is an error.
Checked<int> announce(const Checked<>& outcome, const std::string& id, const Invocation& invocation) {
  const bool waits = invocation.has('I') || invocation.find("hosts");
  if (!outcome && (outcome.error().status != Status::BadState || !waits)) return refuse(outcome.error());
  cli::print_line(fmt::format("{} {}", id, !outcome ? "DENIED" : waits ? "CONFIRMED" : "UNCONFIRMED"));
  cli::advise(invocation.manual->name, !outcome ? outcome.error().words
                                       : waits  ? ""
                                                : "it is confirmed already");
  return outcome ? 0 : 1;
}

// Names it, too.
Checked<> add(Reservation& made, Server& server) {
  const char letter = made.is_maintenance ? 'M' : made.recurrence != Recurrence::Once ? 'S' : 'R';
  return edit(server, [&](cli::PolicyDraft& draft) {
    // The revision rises with each change, so no number comes twice.
    for (std::uint64_t serial = draft.info.cluster.revision + 1;; ++serial) {
      made.name = fmt::format("{}{}", letter, serial);
      if (find_named(draft.policy.reservations, made.name) == nullptr) break;
    }
    draft.policy.reservations.push_back(made);
    return Checked<>{};
  });
}

// Nodes come free only when a running job's limit or a reservation ends.
Checked<std::set<Instant>> possible_starts(const wire::ClusterInfo& info, Server& server) {
  const auto running = cli::fetch_jobs(server.client, wire::ListJobs{.filter = {.states = {State::Running}}});
  if (!running) return refuse(running.error());
  std::set<Instant> starts{info.now};
  for (const JobView& view : running->jobs) starts.insert(limit_reached_at(view.job));
  const Policy& policy = info.cluster.policy;
  for (const Reservation& other : policy.reservations) {
    if (const auto window = window_at(other, info.now, policy.zone)) starts.insert(window->end);
  }
  starts.erase(kNever);
  return starts;
}

Checked<> add_at_earliest(Reservation& made, const Job& job, const wire::ClusterInfo& info, Server& server) {
  if (auto chosen = set_nodes(made, *job.request, info.cluster); !chosen) return chosen;
  const auto starts = possible_starts(info, server);
  if (!starts) return refuse(starts.error());
  Checked<> outcome;
  for (const Instant start : *starts) {
    made.start = start;
    outcome = add(made, server);
    if (outcome || outcome.error().status != Status::BadState) break;
  }
  return outcome;
}

// The controller makes it, since it alone can move a job that runs.
Checked<> add_for_running(Reservation& made, const JobName& job, Server& server) {
  if (auto reserved = server.control(job, action::Update{{.reserves_its_nodes = true}}); !reserved)
    return reserved;
  const auto page = cli::fetch_jobs(server.client, wire::ListHistory{.filter = {.jobs = {job.ref}}});
  if (!page) return refuse(page.error());
  made.name = page->jobs.empty() ? "" : page->jobs.front().job.request->reservation;
  return edit(server, [&](cli::PolicyDraft& draft) -> Checked<> {
    Reservation* one = cli::find_to_edit(draft.policy.reservations, made.name);
    if (one == nullptr) return refuse(Status::BadState, "its nodes cannot be reserved");
    std::tie(one->description, one->users, one->barred, one->submit_hosts) =
        std::tie(made.description, made.users, made.barred, made.submit_hosts);
    return {};
  });
}

// For --job, the nodes that it runs on. For -W qmove, the earliest that would hold it.
Checked<int> reserve_for_job(const Invocation& invocation) {
  const auto running = invocation.find("job");
  if (invocation.has_any("REDlr") || invocation.find("hosts") || !invocation.operands.empty() ||
      (running && invocation.find("qmove")))
    return refuse_usage(kPbsRsub, "name one job, which gives the times and the nodes");
  Server server;
  const auto info = server.info(true);
  const auto name = info.and_then([&](const wire::ClusterInfo*) {
    return server.job_named(running.value_or(invocation.find("qmove").value_or("")));
  });
  if (!name) return refuse(name.error());
  const auto page = cli::fetch_jobs(server.client, wire::ListJobs{.filter = {.jobs = {name->ref}}});
  if (!page) return refuse(page.error());
  if (page->jobs.empty())
    return server.refuse_job(*name, {.fault = Fault::UnknownJob, .problem = "it is not in the queue"});
  const Job& job = page->jobs.front().job;
  if (job.state != (running ? State::Running : State::Pending) || job.program->dialect != Dialect::Pbs ||
      job.array.is_set() || job.terms->time_limit == kUnlimited) {
    return server.refuse_job(*name,
                             {.fault = Fault::JobPending,
                              .problem = fmt::format("it must be a single {} job from qsub, with a walltime",
                                                     running ? "running" : "waiting")});
  }
  if (!(*info)->caller_is_operator && (*info)->caller.uid != job.user->uid)
    return server.refuse_job(*name, {.fault = Fault::Denied, .problem = "it is another user's"});
  Reservation made{.length = job.terms->time_limit};
  if (auto set = set_access(made, invocation, job.user->name); !set) return refuse(set.error());
  warn_of_idle_options(invocation);
  const Checked<> outcome =
      running ? add_for_running(made, *name, server) : add_at_earliest(made, job, **info, server);
  Checked<int> status = announce(outcome, made.name + '.' + page->cluster_name, invocation);
  if (!outcome || running) return status;
  // The first has the policy from before the reservation.
  return Server{}.move(*name, {.reservation = made.name}).map([] { return 0; });
}

Checked<int> pbs_rsub(const Invocation& invocation) {
  if (invocation.find("job") || invocation.find("qmove")) return reserve_for_job(invocation);
  Reservation made{.is_maintenance = invocation.find("hosts").has_value()};
  if (made.is_maintenance == invocation.operands.empty() || (made.is_maintenance && invocation.has_any("lr")))
    return refuse_usage(kPbsRsub);
  Server server;
  const auto info = server.info(true);
  if (!info) return refuse(info.error());
  const Policy& policy = (*info)->cluster.policy;
  const auto rule = invocation.find('r');
  const Checked<> described =
      set_times(made, invocation, (*info)->now)
          .and_then([&] { return rule ? set_recurrence(made, *rule, policy.zone) : Checked<>{}; })
          .and_then([&] { return set_access(made, invocation, (*info)->caller.name); })
          .and_then([&] { return choose_nodes(made, invocation, server); });
  if (!described) return refuse(described.error());
  warn_of_idle_options(invocation);
  const Checked<> outcome = add(made, server);
  return announce(outcome, made.name + '.' + policy.cluster_name, invocation);
}

Checked<int> pbs_ralter(const Invocation& invocation) {
  if (invocation.operands.size() != 1) return refuse_usage(kPbsRalter);
  Server server;
  const Checked<Reservation> known = reservation_named(invocation.operands.front(), server);
  if (!known) return refuse(known.error());
  warn_of_idle_options(invocation);
  const Checked<> outcome = edit(server, [&](cli::PolicyDraft& draft) -> Checked<> {
    Reservation* one = cli::find_to_edit(draft.policy.reservations, known->name);
    if (one == nullptr) return refuse(Status::Failed, "Unknown Reservation Id " + known->name);
    return set_times(*one, invocation, draft.info.now).and_then([&] {
      return set_access(*one, invocation, one->made_by.empty() ? draft.info.caller.name : one->made_by);
    });
  });
  const std::string id = known->name + '.' + server.name().value_or("");
  if (!outcome || invocation.has('I')) return announce(outcome, id, invocation);
  cli::print_line(fmt::format("pbs_ralter: {} ALTER REQUESTED", id));
  return 0;
}

// Its jobs go first, and the core lets go of it only when they have.
Checked<> remove(const Reservation& reservation, Server& server) {
  const auto info = server.info();
  if (!info) return refuse(info.error());
  if (reservation.owner != Owner::Command)
    return refuse(Status::Denied, "Unauthorized Request",
                  fmt::format("{} belongs to {}; remove it there", reservation.name, (*info)->config_path));
  if (!(*info)->caller_is_operator && reservation.made_by != (*info)->caller.name)
    return refuse(Status::Denied, "Unauthorized Request", "ask whoever made it, or an operator");
  const JobFilter its_jobs{.reservations = {reservation.name}};
  if (auto cancelled = server.call(ControlJobs{.filter = its_jobs, .action = action::Cancel{}}); !cancelled)
    return refuse(cancelled.error());
  const auto ending = cli::fetch_jobs(server.client, wire::ListJobs{.filter = its_jobs});
  if (!ending) return refuse(ending.error());
  for (const JobView& view : ending->jobs) {
    if (view.job.state == State::Completing)
      static_cast<void>(server.call(wire::AwaitJob{cli::ref_to_record(view.job)}));
  }
  return edit(server, [&](cli::PolicyDraft& draft) {
    std::erase_if(draft.policy.reservations,
                  [&](const Reservation& one) { return one.name == reservation.name; });
    return Checked<>{};
  });
}

Checked<int> pbs_rdel(const Invocation& invocation) {
  if (invocation.operands.empty()) return refuse_usage(kPbsRdel);
  Server server;
  return for_each_operand(invocation, invocation.operands, [&](const std::string& id) {
    return reservation_named(id, server).and_then([&](const Reservation& one) {
      return remove(one, server);
    });
  });
}

std::string brief_time(Instant time, Instant now) {
  if (time == kNever) return "--";
  if (instant_text(time, "%F") == instant_text(now, "%F")) return instant_text(time, "Today %H:%M");
  return instant_text(time,
                      time > now && time < now + std::chrono::days{6} ? "%a %H:%M" : "%a %b %d %Y %H:%M");
}

Attributes attributes_of(const Reservation& reservation, Window window, const wire::ClusterInfo& info) {
  const bool is_running = window.start <= info.now;
  Attributes out;
  out.add("Reserve_Name", reservation.description.empty() ? "NULL" : reservation.description);
  out.add("Reserve_Owner", reservation.made_by);
  out.add("reserve_state", is_running ? "RESV_RUNNING" : "RESV_CONFIRMED");
  out.add_count("reserve_substate", is_running ? 5 : 2);
  out.add_time("reserve_start", window.start);
  out.add_time("reserve_end", window.end);
  if (reservation.length != kUnlimited)
    out.add_count("reserve_duration", reservation.length / std::chrono::seconds{1});
  add_recurrence(out, reservation, info.now, info.cluster.policy.zone);
  out.add("queue", reservation.name);
  std::int64_t cpus = 0;
  std::vector<std::string> nodes;
  for (const NodeView& node : info.cluster.nodes) {
    const NodeSpec& spec = node.node.spec;
    if (!reservation.nodes.empty() && !contains(reservation.nodes, spec.name)) continue;
    cpus += spec.capacity.cpus.whole();
    nodes.push_back(fmt::format("({}:ncpus={})", spec.name, spec.capacity.cpus.whole()));
  }
  out.add_count("Resource_List.ncpus", cpus);
  out.add_count("Resource_List.nodect", std::ssize(nodes));
  out.add("resv_nodes", join(nodes, "+"));
  std::array<std::vector<std::string>, 2> users_and_groups;
  for (const auto& [list, sign] : {std::pair{&reservation.barred, "-"}, {&reservation.users, ""}}) {
    for (const std::string& entry : *list) {
      const std::size_t is_group = entry.starts_with('@') ? 1 : 0;
      users_and_groups.at(is_group).push_back(sign + entry.substr(is_group));
    }
  }
  out.add("Authorized_Users", join(users_and_groups.front(), ","));
  out.add("Authorized_Groups", join(users_and_groups.back(), ","));
  out.add("Authorized_Hosts", join(reservation.submit_hosts, ","));
  out.add("server", info.cluster.policy.cluster_name);
  return out;
}

Checked<int> pbs_rstat(const Invocation& invocation) {
  Server server;
  const auto known = server.info(true);
  if (!known) return refuse(known.error());
  const wire::ClusterInfo& info = **known;
  const Policy& policy = info.cluster.policy;
  std::vector<Reservation> all =
      invocation.operands.empty() ? policy.reservations : std::vector<Reservation>{};
  const int status = for_each_operand(invocation, invocation.operands, [&](const std::string& id) {
    return reservation_named(id, server).map([&](Reservation one) { all.push_back(std::move(one)); });
  });
  if (!all.empty() && !invocation.has_any("fFB")) {
    cli::print(
        fmt::format("Resv ID         Queue         User     State             Start / Duration / End\n{}\n",
                    std::string(79, '-')));
  }
  for (const Reservation& one : all) {
    const std::string id = one.name + '.' + policy.cluster_name;
    const Window window = window_at(one, info.now, policy.zone).value_or(Window{one.start, final_end(one)});
    if (invocation.has('B')) {
      cli::print_line("Name: " + id);
    } else if (invocation.has_any("fF")) {
      cli::print_line("Resv ID: " + id);
      for (const Attribute& attribute : attributes_of(one, window, info).all)
        cli::print_line(attribute.name + " = " + cli::without_controls(attribute.value));
      cli::print_line("");
    } else {
      constexpr auto kColumns =
          std::to_array<Column>({{"", 15}, {"", 13}, {"", 8}, {"", 5}, {"", 17, cli::Align::Right}, {}});
      const std::string seconds =
          one.length == kUnlimited ? "--" : std::to_string(one.length / std::chrono::seconds{1});
      cli::print_line(
          row_text(kColumns, {id, one.name, one.made_by.empty() ? "--" : one.made_by,
                              window.start <= info.now ? "RN" : "CO", brief_time(window.start, info.now),
                              fmt::format("/ {} / {}", seconds, brief_time(window.end, info.now))}));
    }
  }
  return status;
}

constexpr auto kChangeFlags = std::to_array<Flag>({
    {{nullptr, 'R', "TIME", "when it begins: [[[[CC]YY]MM]DD]hhmm[.SS]"}},
    {{nullptr, 'E', "TIME", "when it ends"}},
    {{nullptr, 'D', "LENGTH", "how long it lasts: [[HOURS:]MINUTES:]SECONDS"}},
    {{nullptr, 'N', "NAME", "a name that listings show"}},
    {{nullptr, 'U', "USERS", "who may submit to it besides its owner, as in ada,bob or +*,-eve"}},
    {{nullptr, 'G', "GROUPS", "the groups that may"}},
    {{nullptr, 'I', "SECONDS", "print CONFIRMED or DENIED, which is known at once"}},
    {{nullptr, 'm', "EVENTS", "no mail is sent"}, Support::NoEffect, "n"},
    {{nullptr, 'M', "USERS", "no mail is sent"}, Support::NoEffect},
});
constexpr auto kSubmitFlags = joined(
    std::to_array<Flag>({
        {{nullptr, 'l', "LIST", "select and place; it gets enough whole nodes for them"}},
        {{nullptr, 'r', "RULE",
          "come again by the clock of $PBS_TZID, as in FREQ=WEEKLY;BYDAY=MO,TH;BYHOUR=9,15;COUNT=8"}},
        {{"hosts", 0, "", "reserve the nodes that follow for maintenance, whatever runs there"}},
        {{nullptr, 'H', "HOSTS", "where its jobs may be submitted, as in -login2,+*.example.org"}},
        {{nullptr, 'q', "QUEUE", "the default partition is tried first, then the others"}, Support::NoEffect},
        {{"job", 0, "JOB",
          "reserve a running job's nodes for its owner until its walltime ends, and move it there"}},
    }),
    kChangeFlags);
constexpr std::array kSubmitAttributes{
    Flag{{"qmove", 0, "JOB", "reserve the earliest time for a waiting job, and move it there"}}};
constexpr auto kListFlags = std::to_array<Flag>({
    {{nullptr, 'f', "", "every attribute, one to a line"}},
    {{nullptr, 'F', "", "the same"}},
    {{nullptr, 'B', "", "only the ids"}},
    {{nullptr, 'S', "", "a table, as by default"}},
});

}  // namespace

constexpr Manual kPbsRsub{"pbs_rsub",   "reserve nodes", "OPTION... [--hosts NODE...]",
                          kSubmitFlags, pbs_rsub,        kSubmitAttributes};
constexpr Manual kPbsRstat{"pbs_rstat", "list reservations", "[-f | -B] [RESERVATION...]", kListFlags,
                           pbs_rstat};
constexpr Manual kPbsRalter{"pbs_ralter", "change a reservation", "OPTION... RESERVATION", kChangeFlags,
                            pbs_ralter};
constexpr Manual kPbsRdel{"pbs_rdel", "delete reservations and their jobs", "RESERVATION...", {}, pbs_rdel};

}  // namespace gangway::pbs
