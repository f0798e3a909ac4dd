#pragma once

#include "model/execution.h"
#include "wire/schema.h"

namespace gangway::wire {

template <>
struct Schema<Confinement> : Fields<&Confinement::cpus, &Confinement::memory, &Confinement::devices,
                                    &Confinement::private_tmp, &Confinement::tmp_dir> {};
template <>
struct Schema<HealthChecks>
    : Fields<&HealthChecks::script, &HealthChecks::script_before_jobs, &HealthChecks::interval,
             &HealthChecks::timeout, &HealthChecks::disks, &HealthChecks::least_free_disk,
             &HealthChecks::gpus, &HealthChecks::when_jobs_fail, &HealthChecks::strays,
             &HealthChecks::harmless_programs> {};
template <>
struct Schema<Hooks>
    : Fields<&Hooks::prolog, &Hooks::epilog, &Hooks::task_prolog, &Hooks::task_epilog, &Hooks::timeout> {};
template <>
struct Schema<Rolling> : Fields<&Rolling::command, &Rolling::timeout> {};
template <>
struct Schema<UserCaching> : Fields<&UserCaching::refresh_after, &UserCaching::keep_for> {};
template <>
struct Schema<Execution>
    : Fields<&Execution::cpu, &Execution::container_runtime, &Execution::confinement, &Execution::health,
             &Execution::hooks, &Execution::roll, &Execution::spools_pbs_output, &Execution::user_cache> {};
template <>
struct Schema<DeviceFiles> : Fields<&DeviceFiles::kind, &DeviceFiles::model, &DeviceFiles::files> {};
template <>
struct Schema<NodeRules> : Fields<&NodeRules::execution, &NodeRules::gpu_model, &NodeRules::devices,
                                  &NodeRules::node_timeout, &NodeRules::operators, &NodeRules::reserved_cpus,
                                  &NodeRules::reserved_memory, &NodeRules::hide_gpus> {};

}  // namespace gangway::wire
