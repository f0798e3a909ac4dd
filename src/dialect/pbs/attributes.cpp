#include "dialect/pbs/attributes.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/environment_block.h"
#include "base/text.h"
#include "dialect/pbs/job_environment.h"
#include "dialect/pbs/job_files.h"
#include "dialect/pbs/request.h"
#include "dialect/pbs/staging.h"
#include "dialect/pbs/syntax.h"

namespace gangway::pbs {
namespace {

constexpr int kSignalBase = 256;
constexpr int kCouldNotStart = -1;
constexpr int kRerun = -11;
constexpr int kNodeFailed = -20;
constexpr int kOverAddressSpace = -26;
constexpr int kOverMemory = -27;
constexpr int kOverCpuTime = -28;
constexpr int kOverWalltime = -29;

bool awaits_others(const Job& job) {
  return job.state == State::Pending && job.dependencies->status() != DependencyStatus::Met;
}

char waiting_letter(const Job& job, Instant now) {
  if (job.holds.any() || awaits_others(job)) return 'H';
  return job.not_before > now ? 'W' : 'Q';
}

int substate_of(const Entry& entry, char state) {
  const Job& job = entry.job();
  switch (state) {
    case 'Q': return 10;
    case 'H': return job.holds.any() ? 20 : 22;
    case 'W': return 30;
    case 'R': return job.run->is_preparing ? 41 : 42;
    case 'S': return 43;
    case 'E': return 51;
    case 'B': return 70;
    default: break;
  }
  if (entry.is_array()) return entry.array->has_deletions ? 91 : 92;
  return job.state == State::Cancelled ? 91 : job.state == State::Completed ? 92 : 93;
}

// "(a:ncpus=4)+(b:ncpus=4)".
std::string exec_vnode_text(const Job& job) {
  std::string text;
  for (const auto& [node, chunk] : shares_of(job)) {
    std::string one = fmt::format("({}:ncpus={}", node, chunk.cpus());
    if (const Bytes memory = chunk.size_of("mem").bytes; memory.count != 0)
      one += ":mem=" + size_text({memory, 1});
    if (const std::uint32_t gpus = chunk.number_of("ngpus"); gpus != 0) one += fmt::format(":ngpus={}", gpus);
    for (std::uint32_t i = 0; i < chunk.count; ++i)
      text += fmt::format("{}{})", text.empty() ? "" : "+", one);
  }
  return text;
}

std::string lacking_resource(const Explanation* explanation) {
  if (explanation == nullptr) return {};
  for (const NodeVerdict& verdict : explanation->nodes) {
    if (verdict.code == "cpus") return ": ncpus";
    if (verdict.code == "memory") return ": mem";
    if (verdict.code == "devices" &&
        least_size(*explanation->view.job.request, {}).resources.devices_of(kGpu).whole() > 0)
      return ": ngpus";
  }
  return {};
}

std::string why_not_running(const JobView& view, const Explanation* explanation) {
  switch (view.reason) {
    case WaitReason::None: return {};
    case WaitReason::HeldByUser: return "Job held by its owner";
    case WaitReason::HeldByOperator: return "Job held by an operator";
    case WaitReason::Dependency:
      return view.job.dependencies->running_rival == JobId{} ? "Job held until its dependencies are met"
                                                             : "Job held while another runs in its place";
    case WaitReason::BeginTime: return "Job waits for its execution time";
    case WaitReason::DependencyNeverSatisfied: return "Can Never Run: A dependency can no longer be met";
    case WaitReason::Unsatisfiable:
      return "Can Never Run: Insufficient amount of resource" + lacking_resource(explanation);
    case WaitReason::Resources:
      return "Not Running: Insufficient amount of resource" + lacking_resource(explanation);
    case WaitReason::Pool: return "Not Running: Insufficient amount of server resource";
    case WaitReason::Priority: return "Not Running: Other jobs come first";
    case WaitReason::ArrayThrottle: return "Not Running: Number of concurrent running subjobs limit reached";
    case WaitReason::NodesUnavailable: return "Not Running: Not enough free nodes available";
    case WaitReason::PartitionDown: return "Not Running: Queue not started";
    case WaitReason::Limit: return "Not Running: " + to_string(*view.limit);
    case WaitReason::Reservation: return "Not Running: Its reservation is not under way";
    case WaitReason::NodesReserved: return "Not Running: Job would conflict with reservation or top job";
    case WaitReason::Preempting: return "Not Running: Other jobs are being preempted for it";
    case WaitReason::PreferredNodes: return "Not Running: It waits for the nodes that it prefers";
    case WaitReason::Platform: return "Not Running: It waits for Kubernetes";
    case WaitReason::NodesStarting: return "Not Running: Nodes are starting for it";
    case WaitReason::StrayProcess: return "Not Running: Processes outside jobs hold its devices";
    case WaitReason::UserLookup: return "Not Running: It waits for the user directory";
  }
  return {};
}

void add_usage(Attributes& out, const Job& job, Instant now) {
  const Usage& usage = usage_of(job);
  const Duration cpu = usage.user_cpu + usage.system_cpu;
  const Duration wall = run_time(job, now);
  out.add_count("resources_used.cpupercent", wall > Duration{} ? 100 * cpu / wall : 0);
  out.add("resources_used.cput", duration_text(cpu));
  out.add("resources_used.mem", size_text({std::max(usage.peak_memory, usage.peak_job_memory), 1}));
  out.add_count("resources_used.ncpus", total_resources(job.run->slots).cpus.whole());
  if (usage.peak_address_space.count != 0)
    out.add("resources_used.vmem", size_text({usage.peak_address_space, 1}));
  out.add("resources_used.walltime", duration_text(wall));
}

void add_resource_list(Attributes& out, const Entry& entry) {
  const Job& job = entry.job();
  const Layout layout = layout_of(job);
  std::map<std::string, std::string> list;
  for (const auto& [name, value] : recorded_resources(job.program->record).entries) list[name] = value;
  for (const PoolCount& pool : job.request->pools) list[pool.name] = std::to_string(pool.count);
  std::map<std::string, std::uint64_t> counts;
  std::map<std::string, Size> sizes;
  const Resources devices = least_size(*job.request, {}).resources;
  for (const Chunk& chunk : layout.chunks) {
    counts["nodect"] += chunk.count;
    counts["ncpus"] += std::uint64_t{chunk.count} * chunk.cpus();
    for (const auto& [name, value] : chunk.resources.entries) {
      if (name == "ngpus" || name == "mpiprocs" || devices.devices_of(name).whole() > 0)
        counts[name] += std::uint64_t{chunk.count} * chunk.number_of(name);
    }
    for (const char* name : {"mem", "vmem"}) {
      if (chunk.resources.find(name)) sizes[name].add(chunk.size_of(name), chunk.count);
    }
  }
  for (const auto& [name, count] : counts) list[name] = std::to_string(count);
  for (const auto& [name, size] : sizes) list.try_emplace(name, size_text(size));
  list["select"] = layout.select;
  list["place"] = layout.place_text;
  // A job that may be shrunk has its limit only once it starts.
  const bool has_limit = job.terms->time_limit != kUnlimited && (entry.has_run() || !job.request->min_time);
  list["walltime"] = has_limit ? duration_text(job.terms->time_limit) : "";
  if (job.request->min_time) {
    list["min_walltime"] = duration_text(*job.request->min_time);
    if (job.request->time_limit.value_or(kUnlimited) != kUnlimited)
      list.try_emplace("max_walltime", duration_text(job.request->time_limit.value_or(kUnlimited)));
  }
  for (const auto& [name, value] : list) out.add(std::string{kResourcePrefix} + name, value);
}

void add_variables(Attributes& out, std::string_view submitted, const Job& job) {
  Variables queue;
  if (job.program->dialect == Dialect::Pbs) queue.set("PBS_O_QUEUE", queue_of(job));
  const std::string environment = queue.over(submitted);
  Attribute list{.name = "Variable_List", .shape = Attribute::Shape::Variables};
  for_each_variable(environment, [&](std::string_view /*name*/, std::string_view variable) {
    if (!list.value.empty()) list.value += ',';
    for (const char letter : variable) {
      if (letter == ',' || letter == '\\') list.value += '\\';
      list.value += letter;
    }
    list.members.emplace_back(variable);
  });
  if (!list.members.empty()) out.all.push_back(std::move(list));
}

void add_array(Attributes& out, const Entry& entry, std::string_view server) {
  const ArrayPart& part = *entry.job().array;
  if (entry.index) {
    out.add("array_id", id_text({entry.view, entry.array}, server));
    out.add_count("array_index", *entry.index);
    return;
  }
  const ArrayTally& tally = *entry.array;
  out.add("array", "True");
  out.add("array_state_count", fmt::format("Queued:{} Running:{} Exiting:{} Expired:{}", tally.waiting.size(),
                                           tally.running, tally.exiting, tally.ended()));
  const std::string span = indices_text(IndexSet::range(part.min, part.max, part.step));
  out.add("array_indices_submitted",
          entry.job().program->record.find("array_indices_submitted").value_or(span));
  out.add("array_indices_remaining", tally.waiting.empty() ? "-" : indices_text(tally.waiting));
  if (part.throttle != 0) out.add_count("max_run_subjobs", part.throttle);
}

std::optional<int> shown_exit_status(const Entry& entry) {
  if (!entry.is_array()) return exit_status_of(entry.job());
  if (!entry.array->is_over() || entry.array->first_start == Instant{}) return std::nullopt;
  return entry.array->has_deletions ? 2 : entry.array->has_failures ? 1 : 0;
}

void add_files(Attributes& out, const Entry& entry) {
  if (entry.job().kind != JobKind::Batch) return;
  Job job = entry.job();
  if (entry.array != nullptr) {
    job.array.edit([&](ArrayPart& part) {
      part.is_task = entry.index.has_value();
      if (entry.index) part.indices = {*entry.index};
    });
  }
  for (const Stream stream : {Stream::Error, Stream::Output})
    out.add(path_key(stream), path_text(job, stream));
  const bool is_joined = job.program->dialect != Dialect::Pbs && job.program->error.empty();
  out.add(kJoinKey, job.program->record.find(kJoinKey).value_or(is_joined ? "oe" : "n"));
}

}  // namespace

void Attributes::add(std::string_view name, std::string_view value) {
  if (!value.empty()) all.push_back({std::string{name}, std::string{value}});
}

void Attributes::add_count(std::string_view name, std::int64_t count) { add(name, std::to_string(count)); }

void Attributes::add_time(std::string_view name, Instant time) {
  if (time != Instant{} && time != kNever) add(name, instant_text(time));
}

std::string_view Attributes::find(std::string_view name) const {
  const auto found = std::ranges::find(all, name, &Attribute::name);
  return found == all.end() ? std::string_view{} : found->value;
}

void ArrayTally::add(const JobView& record) {
  const Job& job = record.job;
  const auto merit = [](const Job& one) {
    return one.state == State::Pending ? (one.holds.any() ? 2 : 3) : has_ended(one.state) ? 0 : 1;
  };
  if (view == nullptr || merit(job) > merit(view->job)) view = &record;
  if (job.run.is_set())
    first_start = first_start == Instant{} ? job.run->start : std::min(first_start, job.run->start);
  if (job.state == State::Pending) {
    waiting = waiting | job.array->indices;
  } else if (!has_ended(job.state)) {
    ++(job.state == State::Completing ? exiting : running);
  } else if (job.state != State::Completed) {
    (job.state == State::Cancelled ? has_deletions : has_failures) = true;
  }
  if (has_ended(job.state)) last_end = std::max(last_end, job.outcome->end);
}

std::string id_text(const Entry& entry, std::string_view server) {
  const auto id = number(submission_id(entry.job()));
  if (entry.array == nullptr) return fmt::format("{}.{}", id, server);
  return fmt::format("{}[{}].{}", id, entry.index ? std::to_string(*entry.index) : "", server);
}

char state_letter(const Entry& entry, Instant now) {
  const Job& job = entry.job();
  if (entry.is_array()) {
    if (entry.array->is_over()) return 'F';
    const char waiting = job.state == State::Pending ? waiting_letter(job, now) : 'Q';
    return waiting == 'Q' && entry.array->waiting.size() < job.array->count ? 'B' : waiting;
  }
  switch (job.state) {
    case State::Pending: return waiting_letter(job, now);
    case State::Running: return 'R';
    case State::Suspended: return 'S';
    case State::Completing: return 'E';
    default: return entry.array != nullptr && !entry.array->is_over() ? 'X' : 'F';
  }
}

const std::string& queue_of(const Job& job) {
  if (!job.request->reservation.empty()) return job.request->reservation;
  return job.run.is_set() || job.terms->partitions.empty() ? job.run->partition
                                                           : job.terms->partitions.front();
}

std::string hold_types(const Job& job) {
  std::string types;
  if (job.holds.by_user) types += 'u';
  if (job.holds.by_operator) types += 'o';
  if (job.holds.by_system || job.holds.by_platform || awaits_others(job)) types += 's';
  return types.empty() ? "n" : types;
}

std::optional<int> exit_status_of(const Job& job) {
  if (!has_ended(job.state) || !job.run.is_set()) return std::nullopt;
  const ExitStatus exit = job.outcome->exit;
  if (job.outcome->could_not_start) return kCouldNotStart;
  if (const Excess excess = job.outcome->excess; excess != Excess::None)
    return excess == Excess::CpuTime ? kOverCpuTime : kOverAddressSpace;
  switch (job.state) {
    case State::TimedOut: return kOverWalltime;
    case State::OutOfMemory: return kOverMemory;
    case State::NodeFailed: return kNodeFailed;
    case State::Requeued: return kRerun;
    default: return static_cast<int>(exit.signal != 0 ? kSignalBase + exit.signal : exit.code);
  }
}

const Usage& usage_of(const Job& job) { return job.outcome.is_set() ? job.outcome->usage : job.run->usage; }

std::string exec_host_text(const Job& job) {
  std::string text;
  std::map<std::string, std::uint32_t> chunks_on;
  for (const auto& [node, chunk] : shares_of(job)) {
    for (std::uint32_t i = 0; i < chunk.count; ++i) {
      text += fmt::format("{}{}/{}", text.empty() ? "" : "+", node, chunks_on[node]++);
      if (chunk.cpus() != 1) text += fmt::format("*{}", chunk.cpus());
    }
  }
  return text;
}

std::string comment_text(const Entry& entry, const Explanation* explanation) {
  constexpr const char* kFormat = "%a %b %d at %H:%M";
  const Job& job = entry.job();
  if (entry.is_array() && entry.array->first_start != Instant{})
    return "Job Array Began at " + instant_text(entry.array->first_start, kFormat);
  if (job.state == State::Pending || entry.view->reason == WaitReason::UserLookup) {
    const std::string why = why_not_running(*entry.view, explanation);
    return explanation == nullptr || why.empty() ? why : fmt::format("{} ({})", why, explanation->message);
  }
  const std::string& detail = job.outcome->detail;
  const std::string cause = detail.empty() ? "" : ": " + detail;
  if (!job.run.is_set()) return "Job deleted before it ran" + cause;
  std::string ran =
      fmt::format("Job run at {} on {}", instant_text(job.run->start, kFormat), exec_vnode_text(job));
  if (!has_ended(job.state)) return ran;
  const std::string_view end = job.state == State::Completed   ? "finished"
                               : job.state == State::Cancelled ? "terminated"
                                                               : "failed";
  return fmt::format("{} and {}{}", ran, end, cause);
}

Attributes attributes_of(const Entry& entry, const ListingContext& context) {
  const Job& job = entry.job();
  const Program& program = *job.program;
  const char state = state_letter(entry, context.now);
  const Instant start = entry.is_array() ? entry.array->first_start : job.run->start;
  const Instant end =
      entry.is_array() ? (state == 'F' ? entry.array->last_end : Instant{}) : job.outcome->end;
  Attributes out;
  const auto add_recorded = [&](std::string_view name, std::string_view otherwise = {}) {
    out.add(name, program.record.find(name).value_or(otherwise));
  };
  out.add("Job_Name", job.name);
  out.add("Job_Owner", job.user->name + (program.submit_host.empty() ? "" : '@' + program.submit_host));
  if (entry.has_run()) add_usage(out, job, context.now);
  out.add("job_state", {&state, 1});
  out.add("queue", queue_of(job));
  out.add("server", context.server);
  out.add("Account_Name", job.terms->account);
  add_recorded("Checkpoint", "u");
  out.add_time("ctime", job.submitted);
  out.add("depend", depend_text(*job.dependencies, context.server));
  if (entry.has_run()) {
    out.add("exec_host", exec_host_text(job));
    out.add("exec_vnode", exec_vnode_text(job));
  }
  out.add_time("Execution_Time", job.not_before);
  out.add("Hold_Types", hold_types(job));
  if (job.kind != JobKind::Batch && job.kind != JobKind::Pods) out.add("interactive", "True");
  add_files(out, entry);
  add_recorded(kKeepKey, "n");
  add_recorded("Mail_Points", "a");
  add_recorded("Mail_Users");
  out.add_time("mtime", std::max({job.submitted, start, end}));
  add_recorded("Priority", "0");
  out.add_time("qtime", job.submitted);
  out.add("Rerunable", boolean_text(job.rules->may_requeue.value_or(false)));
  add_resource_list(out, entry);
  for (const std::string_view name :
       {kShellKey, kStageInKey, kStageOutKey, kSandboxKey, kRemoveKey, kReserveKey, kIdleKey})
    add_recorded(name);
  out.add_time("stime", start);
  if (entry.has_run() && usage_of(job).session != 0) out.add_count("session_id", usage_of(job).session);
  out.add_time("obittime", end);
  out.add_count("substate", substate_of(entry, state));
  if (context.environment != nullptr) add_variables(out, *context.environment, job);
  out.add("euser", job.user->name);
  out.add("egroup", job.user->group);
  out.add("comment", program.comment.empty() ? comment_text(entry, context.explanation) : program.comment);
  out.add_time("etime", job.eligible);
  add_recorded("umask");
  if (const std::uint32_t runs = restart_count(job) + (job.run.is_set() ? 1 : 0);
      runs > 0 && !entry.is_array())
    out.add_count("run_count", runs);
  if (const auto status = shown_exit_status(entry)) out.add_count("Exit_status", *status);
  const std::size_t blank = program.submit_line.find(' ');
  if (blank != std::string::npos) out.add("Submit_arguments", program.submit_line.substr(blank + 1));
  if (entry.array != nullptr) add_array(out, entry, context.server);
  if (job.state == State::Pending) out.add_time("estimated.start_time", entry.view->expected_start);
  add_recorded("project", "_pbs_project_default");
  out.add("Submit_Host", program.submit_host);
  return out;
}

}  // namespace gangway::pbs
