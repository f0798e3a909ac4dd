#include "api/schemas.h"

#include <array>

namespace gangway::api {
namespace {

constexpr auto kSchemas = std::to_array<Schema>({
    {"Problem", "type:string title:string status:integer detail:string code:string place:string? fix:string?",
     "RFC 9457. `code` is stable, and `detail` is a whole sentence with the place and the fix."},
    {"Empty", ""},

    {"Job",
     "id:string name:string user:string state:string reason:string? array_id:string? array_index:integer? "
     "partition:string account:string? priority_class:string reservation:string? cpus:integer "
     "memory_bytes:integer gpus:integer node_count:integer nodes:[string] time_limit_seconds:number? "
     "run_seconds:number submitted_at:time expected_start_at:time? started_at:time? ended_at:time? "
     "exit_code:integer? exit_signal:integer? detail:string? restarts:integer retries_left:integer "
     "comment:string? work_dir:string stdout:string? stderr:string?",
     "A job, a task of an array (12_3), or a range of tasks that have not started (12_[4-9])."},
    {"Jobs", "jobs:[Job] next?:string?", "`next` comes with `limit`, and is null on the last page."},
    {"Submitted", "id:string warnings?:[string] notices?:[string]",
     "`warnings` are those of sbatch or qsub, and `notices` the site's."},
    {"Estimate", "expected_start_at:time? partition:string? nodes:[string] notices?:[string]"},
    {"SubmittedBatch", "jobs:[SubmittedJob] warnings?:[string] notices?:[string]",
     "In the order of the request."},
    {"SubmittedJob", "id:string ref:string?"},
    {"Retried", "id:string count:integer notices?:[string]", "The new job, and how many tasks it has."},
    {"Controlled", "count:integer failures:[JobFailure] notices?:[string]",
     "A range of an array's tasks counts once."},
    {"JobFailure", "job:string code:string detail:string"},
    {"Why",
     "id:string state:string reason:string message:string limit:LimitReached? expected_start_at:time? "
     "promised_start_at:time? nodes:[NodeVerdict] ahead_count:integer ahead:[JobAhead] advice:[Advice]"},
    {"LimitReached",
     "scope:string name:string? user:string? measure:string resource:string? limit:number? used:number? "
     "wanted:number?"},
    {"NodeVerdict", "nodes:string count:integer reason:string message:string"},
    {"JobAhead", "id:string name:string user:string"},
    {"Advice", "message:string command:string arguments:[string]"},
    {"Attempts", "attempts:[Attempt]"},
    {"Attempt", "attempt:integer job:Job steps:[Step]"},
    {"Step",
     "id:string name:string state:string nodes:[string] started_at:time? ended_at:time? exit_code:integer? "
     "exit_signal:integer? cpu_seconds:number? peak_memory_bytes:integer?"},
    {"Script", "script:string arguments:[string] environment:[string]"},
    {"Log", "path:string size:integer offset:integer next_offset:integer text:string finished:boolean",
     "Bytes that are not UTF-8 become U+FFFD. `finished` says that the job has ended and this is the last "
     "part."},
    {"Ending", "ended:boolean total:integer? failed:integer? job:Job?",
     "Of an array, `job` is the task that ended worst."},

    {"Node",
     "name:string state:string reason:string? host:string partitions:[string] labels:[string] "
     "job_count:integer cpus:integer cpus_allocated:integer memory_bytes:integer "
     "memory_allocated_bytes:integer gpus:integer gpus_allocated:integer load:number? comment:string? "
     "suspicion:string? roll:string? sockets:integer numa_nodes:integer threads_per_core:integer "
     "not_enforced:[string] group:string? failure:string? strays:[Stray]"},
    {"Stray", "kind:string device:integer pid:integer program:string? user:string?"},
    {"Nodes", "nodes:[Node]"},
    {"NodeGroup",
     "name:string nodes:string on:integer starting:integer stopping:integer cost_per_hour:number "
     "retry_at:time? failure:string?"},
    {"NodeGroups", "groups:[NodeGroup] max_nodes:integer? max_cost_per_hour:number?"},
    {"MemberCluster",
     "name:string state:string reason:string? node_count:integer cpus:integer cpus_allocated:integer "
     "gpus:integer gpus_allocated:integer data_sets:[string]"},
    {"MemberClusters", "clusters:[MemberCluster]"},
    {"Host", "name:string role:string state:string address:string? joined:time expires:time"},
    {"Hosts", "hosts:[Host]"},
    {"Invitation", "address:string token:string expires_at:time"},

    {"Cluster",
     "name:string version:string controller_host:string started_at:time now:time partitions:[Partition] "
     "priority_classes:[PriorityClass] pools:[Pool]"},
    {"Partition",
     "name:string state:string default:boolean nodes:string? tier:integer default_time_seconds:number? "
     "max_time_seconds:number? limits:object each_user:object",
     "`nodes` is a host list, or null for all."},
    {"PriorityClass",
     "name:string description:string? priority:integer users:[string] limits:object each_user:object "
     "when_preempted:string? billing_factor:number"},
    {"Pool", "name:string count:integer in_use:integer"},
    {"Account",
     "name:string parent:string? owner:string? removed:boolean description:string? organization:string? "
     "weight:integer coordinators:[string] guarantee:object borrow:object lend:object limits:object "
     "each_user:object budget_hours:number? budget_period:string priority_classes:[string] "
     "default_priority_class:string? usage:Share members:[Member]"},
    {"Member", "name:string listed:boolean weight:integer default:boolean limits:object usage:Share?"},
    {"Share",
     "share:number used_share:number fair_share_factor:number decayed_hours:number spent_hours:number "
     "running_jobs:integer in_use:object"},
    {"Accounts", "accounts:[Account]", "Depth first."},
    {"Reservation",
     "name:string start_at:time end_at:time? repeat:string nodes:string? users:[string] accounts:[string] "
     "maintenance:boolean description:string?",
     "`nodes` is a host list, or null for all."},
    {"Reservations", "reservations:[Reservation]"},

    {"Usage",
     "since?:time? until?:time? period?:string? by?:[string] rows?:[UsageRow] total?:UsageRow "
     "capacity?:Capacity budgets?:[Budget]",
     "With the parameter `budgets` it has only that member, and else all the others."},
    {"UsageRow",
     "period?:string since?:time? until?:time? user?:string group?:string account?:string "
     "partition?:string class?:string job?:string size?:string cluster?:string started:integer "
     "cpu_hours:number memory_gib_hours:number gpu_hours:number node_hours:number billed_hours:number "
     "cpu_busy_hours:number gpu_busy_hours:number mean_wait_seconds:number? longest_wait_seconds:number? "
     "device_hours:object pool_hours:object",
     "A row has its times and a member for each of `by`, and the total has neither."},
    {"Capacity", "nodes:integer cpus:integer memory_bytes:integer gpus:integer"},
    {"Budget",
     "account:string period:string budget_hours:number spent_hours:number left_hours:number "
     "renews_at:time?"},
    {"Efficiency", "rows:[EfficiencyRow] left_out:integer unfinished:integer"},
    {"EfficiencyRow",
     "job:string name:string user:string jobs:integer completed:integer timed_out:integer "
     "out_of_memory:integer nodes:integer cpus:number gpus:number memory_per_node_bytes:integer "
     "time_limit_seconds:number? peak_memory_bytes:integer longest_run_seconds:number "
     "cpu_efficiency:number? memory_efficiency:number? gpu_efficiency:number? time_efficiency:number? "
     "idle_cpu_hours:number suggested:string suggestions:[Suggestion]",
     "The jobs of one user, name and request; `job` is the latest."},
    {"Suggestion", "option:string why:string"},
    {"Failures",
     "failed:integer ended:integer causes:[FailuresOfCause] nodes:[FailuresOnNode] users:[FailuresOfUser] "
     "rows:[FailedAttempt]"},
    {"FailuresOfCause", "cause:string failed:integer users:integer"},
    {"FailuresOnNode", "node:string failed:integer ended:integer users:integer commonest_cause:string"},
    {"FailuresOfUser", "user:string failed:integer ended:integer commonest_cause:string"},
    {"FailedAttempt",
     "ended_at:time job:string attempt:integer name:string user:string account:string run_seconds:number "
     "nodes:string state:string exit_code:integer signal:integer requeued:boolean cause:string "
     "detail:string"},
    {"Audit", "rows:[AuditEntry] cursor:string? own_only:boolean",
     "The newest first. `cursor` is null on the last page."},
    {"AuditEntry", "at:time user:string uid:integer action:string"},

    {"Event", "type:string cursor:string at:time? job?:Job node?:NodeChange",
     "`type` is job, node, policy, gap or position. A waiting job's `reason` is none here, unless it is "
     "held."},
    {"NodeChange", "name:string drained:boolean down:boolean removed:boolean reason:string?"},
    {"Events", "events:[Event] cursor:string"},

    {"Token", "id:string user:string name:string? scope:string created_at:time expires_at:time"},
    {"NewToken",
     "id:string user:string name:string? scope:string created_at:time expires_at:time token:string"},
    {"Tokens", "tokens:[Token]"},
    {"Session",
     "user:string uid:integer is_operator:boolean read_only:boolean token_id:string expires_at:time"},
});

}  // namespace

std::span<const Schema> schemas() { return kSchemas; }

}  // namespace gangway::api
