#pragma once

#include <cstdint>
#include <type_traits>

namespace gangway {

// Counts from 1 and never repeats; JobId{} means no job.
enum class JobId : std::uint64_t {};
// A node's place in the controller's table. It is not stored: records name their nodes.
enum class NodeId : std::uint32_t {};
// Counts from 0 within an attempt.
enum class StepId : std::uint32_t {};
// The step that runs a batch job's script.
inline constexpr StepId kBatchStep{0xFFFF'FFFB};
// The site's own work before and after a job, on all its nodes. Listings leave these out.
inline constexpr StepId kPrologStep{0xFFFF'FFF0};
inline constexpr StepId kEpilogStep{0xFFFF'FFF1};

constexpr bool is_hook(StepId step) { return step == kPrologStep || step == kEpilogStep; }

template <class Id>
  requires std::is_enum_v<Id>
constexpr auto number(Id id) {
  return static_cast<std::underlying_type_t<Id>>(id);
}

}  // namespace gangway
