#pragma once

// How Slurm's commands write times, sizes, states and resources. job_values.h and node_values.h build on it.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/index_set.h"
#include "base/time.h"
#include "model/attempt.h"
#include "model/dependency.h"
#include "model/policy.h"

namespace gangway::slurm {

// "00:05:00" or "1-02:00:00", as scontrol and sacct write it; "UNLIMITED", and "INVALID" below zero.
std::string duration_text(Duration length);
// The same without leading zeros, as squeue and sinfo write it: "5:00", "1:30:00".
std::string short_duration_text(Duration length);
// "01:02.345" for less than an hour, as sacct writes CPU time.
std::string cpu_time_text(Duration length);

// In the local zone and $SLURM_TIME_FORMAT. `unknown` stands for Instant{} and kNever.
std::string timestamp_text(Instant time, std::string_view unknown = "Unknown");
// Zero for Instant{} and kNever.
std::int64_t epoch_seconds(Instant time);
// Slurm keeps whole seconds, so a length that it shows is the difference of two times that it shows.
Duration whole_seconds_between(Instant from, Instant to);

enum class Unit : std::uint8_t { None, K, M, G, T, P };

// What --noconvert and --units ask for.
struct Units {
  bool convert = true;
  std::optional<Unit> fixed;
};

// In the largest unit that takes at most a half: "100M", "1.50G", "1100M"; zero is "0".
std::string scaled_text(double amount, Unit unit, Units units = {});
// Rounded up to a MiB.
std::string memory_text(Bytes memory, Units units = {});

// "3:0" for a status, "0:9" for a signal.
std::string exit_text(ExitStatus exit);
// As wait(2) gives it.
std::uint32_t wait_status(ExitStatus exit);

// "PENDING" and "PD".
std::string_view state_text(State state);
std::string_view state_code(State state);
// By name or code, in either case. Empty if Slurm has no such state; an empty list for one of Slurm's that no
// job is ever in here, such as CONFIGURING.
std::optional<std::vector<State>> states_named(std::string_view name);
std::vector<State> all_states();

// "UP", "DOWN", "DRAIN" or "INACTIVE".
std::string_view partition_state_text(PartitionState state);

// The terms that are not yet met: "afterok:12(unfulfilled),afterany:13_*(failed)". Empty if there are none.
std::string dependency_text(const Dependencies& dependencies);

// "0-3,8%2" or "0-100:5", cut to $SLURM_BITSTR_LEN characters and then ending in "...".
std::string indices_text(const IndexSet& indices, std::uint32_t throttle = 0);

// Trackable resources.
struct Tres {
  Resources resources;
  std::uint32_t nodes = 0;
  std::vector<PoolCount> pools;
  // Jobs and nodes have it, and steps do not.
  bool billing = true;
  // For a job that has started; until then it shows its CPUs.
  std::optional<Quantity> billed;
};
// "cpu=2,mem=1G,node=1,billing=2,gres/gpu=1", as squeue and scontrol write it. What is zero is left out.
std::string tres_text(const Tres& tres, Units units = {});
// The same by name, as sacct writes it.
std::string sorted_tres_text(const Tres& tres, Units units = {});
// "gpu:2,fpga:a10:1", with `prefix` ("gres:" in a job's requests) before each.
std::string devices_text(const std::vector<DeviceCount>& devices, std::string_view prefix = {});

// "(null)" for an empty text.
std::string or_null(std::string_view text);

}  // namespace gangway::slurm
