// The keys that say how nodes run jobs and look after themselves, and who hears of jobs.

#include <array>

#include "config/sections.h"

namespace gangway::config {
namespace {

Result<std::string> parse_command(std::string_view text) { return std::string{text}; }

Result<WhenJobsFail> parse_when_jobs_fail(std::string_view text) {
  return parse_enum<WhenJobsFail>(text, "what can happen to a node", {"flag", "drain", "ignore"});
}

constexpr auto kConfinementKeys = std::to_array<Key<Confinement>>({
    {"cpus", kScalar<&Confinement::cpus, parse_switch>},
    {"memory", kScalar<&Confinement::memory, parse_switch>},
    {"devices", kScalar<&Confinement::devices, parse_switch>},
    {"private_tmp", kScalar<&Confinement::private_tmp, parse_switch>},
    {"tmp_dir", kScalar<&Confinement::tmp_dir, parse_path>},
});

constexpr auto kHealthKeys = std::to_array<Key<HealthChecks>>({
    {"script", kScalar<&HealthChecks::script, parse_path>},
    {"script_before_jobs", kScalar<&HealthChecks::script_before_jobs, parse_switch>},
    {"interval", kScalar<&HealthChecks::interval, parse_timeout>},
    {"timeout", kScalar<&HealthChecks::timeout, parse_timeout>},
    {"disks", kWords<&HealthChecks::disks, parse_one_path>},
    {"least_free_disk", kScalar<&HealthChecks::least_free_disk, parse_size>},
    {"gpus", kScalar<&HealthChecks::gpus, parse_switch>},
    {"when_jobs_fail", kScalar<&HealthChecks::when_jobs_fail, parse_when_jobs_fail>},
    {"strays", kScalar<&HealthChecks::strays, parse_switch>},
    {"harmless_programs", kWords<&HealthChecks::harmless_programs, parse_names>},
});

constexpr auto kHookKeys = std::to_array<Key<Hooks>>({
    {"prolog", kScalar<&Hooks::prolog, parse_path>},
    {"epilog", kScalar<&Hooks::epilog, parse_path>},
    {"task_prolog", kScalar<&Hooks::task_prolog, parse_path>},
    {"task_epilog", kScalar<&Hooks::task_epilog, parse_path>},
    {"timeout", kScalar<&Hooks::timeout, parse_timeout>},
});

constexpr auto kRollKeys = std::to_array<Key<Rolling>>({
    {"command", kScalar<&Rolling::command, parse_command>},
    {"timeout", kScalar<&Rolling::timeout, parse_timeout>},
});

constexpr auto kNotificationKeys = std::to_array<Key<Notifications>>({
    {"mail_command", kScalar<&Notifications::mail_command, parse_path>},
    {"mail_domain", kScalar<&Notifications::mail_domain, parse_name>},
    {"hook", kScalar<&Notifications::hook, parse_path>},
    {"timeout", kScalar<&Notifications::timeout, parse_timeout>},
});

Result<WhenHookFails> parse_when_hook_fails(std::string_view text) {
  return parse_enum<WhenHookFails>(text, "what can happen to a job", {"refuse", "accept"});
}

constexpr auto kSubmitHookKeys = std::to_array<Key<SubmitHook>>({
    {"program", kScalar<&SubmitHook::program, parse_path>},
    {"timeout", kScalar<&SubmitHook::timeout, parse_timeout>},
    {"when_it_fails", kScalar<&SubmitHook::when_it_fails, parse_when_hook_fails>},
});

constexpr auto kUserCacheKeys = std::to_array<Key<UserCaching>>({
    {"refresh_after", kScalar<&UserCaching::refresh_after, parse_timeout>},
    {"keep_for", kScalar<&UserCaching::keep_for, parse_limit>},
});

}  // namespace

Result<> read_confinement(const Setting& setting, Policy& policy) {
  return read_keys<Confinement>(setting.value, kConfinementKeys, policy.execution.confinement,
                                setting.reading);
}

Result<> read_health(const Setting& setting, Policy& policy) {
  return read_keys<HealthChecks>(setting.value, kHealthKeys, policy.execution.health, setting.reading);
}

Result<> read_hooks(const Setting& setting, Policy& policy) {
  return read_keys<Hooks>(setting.value, kHookKeys, policy.execution.hooks, setting.reading);
}

Result<> read_roll(const Setting& setting, Policy& policy) {
  return read_keys<Rolling>(setting.value, kRollKeys, policy.execution.roll, setting.reading);
}

Result<> read_notifications(const Setting& setting, Policy& policy) {
  return read_keys<Notifications>(setting.value, kNotificationKeys, policy.notifications, setting.reading);
}

Result<> read_submit_hook(const Setting& setting, Policy& policy) {
  return read_keys<SubmitHook>(setting.value, kSubmitHookKeys, policy.submit_hook, setting.reading);
}

Result<> read_user_cache(const Setting& setting, Policy& policy) {
  return read_keys<UserCaching>(setting.value, kUserCacheKeys, policy.execution.user_cache, setting.reading);
}

void add_execution_paths(Names& paths) {
  add_paths<SubmitHook>(paths, "submit_hook.", kSubmitHookKeys);
  add_paths<UserCaching>(paths, "user_cache.", kUserCacheKeys);
  add_paths<Notifications>(paths, "notifications.", kNotificationKeys);
  add_paths<Confinement>(paths, "isolation.", kConfinementKeys);
  add_paths<HealthChecks>(paths, "health.", kHealthKeys);
  add_paths<Hooks>(paths, "hooks.", kHookKeys);
  add_paths<Rolling>(paths, "roll.", kRollKeys);
}

}  // namespace gangway::config
