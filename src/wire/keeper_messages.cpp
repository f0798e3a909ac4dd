#include "wire/keeper_messages.h"

#include "wire/node_schemas.h"

namespace gangway::wire {

template <>
struct Schema<Credentials> : Fields<&Credentials::uid, &Credentials::gid, &Credentials::groups> {};
template <>
struct Schema<TaskStream> : Fields<&TaskStream::kind, &TaskStream::path> {};
template <>
struct Schema<TaskLaunch>
    : Fields<&TaskLaunch::rank, &TaskLaunch::command, &TaskLaunch::environment, &TaskLaunch::input,
             &TaskLaunch::output, &TaskLaunch::error, &TaskLaunch::cpus, &TaskLaunch::memory_nodes,
             &TaskLaunch::only_prefers_memory, &TaskLaunch::greeting> {};
template <>
struct Schema<StopNotice> : Fields<&StopNotice::opening, &StopNotice::closings, &StopNotice::at_time_limit,
                                   &StopNotice::at_cpu_time_limit, &StopNotice::at_address_space_limit> {};
template <>
struct Schema<Limits>
    : Fields<&Limits::job_time_left, &Limits::step_time, &Limits::kill_grace, &Limits::warning_signal,
             &Limits::warning_lead, &Limits::warn_whole_tree, &Limits::warned, &Limits::warning_hold,
             &Limits::cpu_time, &Limits::address_space, &Limits::cpu_time_used> {};
template <>
struct Schema<Login> : Fields<&Login::shell, &Login::home, &Login::environment, &Login::commands> {};
template <>
struct Schema<SoftLimit> : Fields<&SoftLimit::resource, &SoftLimit::value> {};
template <>
struct Schema<DeviceNumber>
    : Fields<&DeviceNumber::is_block, &DeviceNumber::major_number, &DeviceNumber::minor_number> {};
template <>
struct Schema<JobBounds> : Fields<&JobBounds::cpus, &JobBounds::memory, &JobBounds::hidden_devices> {};
template <>
struct Schema<EnclosureOrder>
    : Fields<&EnclosureOrder::bounds, &EnclosureOrder::tmp_place, &EnclosureOrder::tmp_suffix,
             &EnclosureOrder::ends_with_steps, &EnclosureOrder::tmp_tag> {};
template <>
struct Schema<DisplayOrder>
    : Fields<&DisplayOrder::screen, &DisplayOrder::tmp_place, &DisplayOrder::tmp_tag> {};
template <>
struct Schema<OpenJob> : Fields<&OpenJob::key, &OpenJob::label, &OpenJob::start, &OpenJob::user,
                                &OpenJob::enclosure, &OpenJob::environment> {};
template <>
struct Schema<GpuSample> : Fields<&GpuSample::busy, &GpuSample::memory> {};
template <>
struct Schema<GpuSamples> : Fields<&GpuSamples::gpus> {};
template <>
struct Schema<Unenforced> : Fields<&Unenforced::cpus, &Unenforced::memory, &Unenforced::devices> {};
template <>
struct Schema<KeeperLaunch>
    : Fields<&KeeperLaunch::key, &KeeperLaunch::user, &KeeperLaunch::command, &KeeperLaunch::environment,
             &KeeperLaunch::pid_variable, &KeeperLaunch::work_dir, &KeeperLaunch::umask,
             &KeeperLaunch::append, &KeeperLaunch::tasks, &KeeperLaunch::has_client,
             &KeeperLaunch::terminal_rows, &KeeperLaunch::terminal_columns, &KeeperLaunch::limits,
             &KeeperLaunch::error_prefix, &KeeperLaunch::notice, &KeeperLaunch::spooled_script,
             &KeeperLaunch::refusal, &KeeperLaunch::login, &KeeperLaunch::soft_limits,
             &KeeperLaunch::task_prologs, &KeeperLaunch::task_epilog, &KeeperLaunch::waits_for_client,
             &KeeperLaunch::ticket, &KeeperLaunch::relay_patience, &KeeperLaunch::pmi,
             &KeeperLaunch::enclosure, &KeeperLaunch::out_of_memory_notice, &KeeperLaunch::full_node_notice,
             &KeeperLaunch::gpus, &KeeperLaunch::last_command, &KeeperLaunch::display> {};
template <>
struct Schema<Unkillable> : Fields<&Unkillable::job, &Unkillable::pids> {};
template <>
struct Schema<KeptStep> : Fields<&KeptStep::key, &KeptStep::spooled_script, &KeptStep::has_gpus> {};
template <>
struct Schema<Inventory> : Fields<&Inventory::version, &Inventory::spool_id, &Inventory::running,
                                  &Inventory::exited, &Inventory::open_jobs, &Inventory::unenforced> {};

GANGWAY_CODEC(ToKeeper);
GANGWAY_CODEC(FromKeeper);

}  // namespace gangway::wire
