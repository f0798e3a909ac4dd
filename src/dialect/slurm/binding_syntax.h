#pragma once

// The values of --cpu-bind, --mem-bind, --gpu-bind, --hint and --threads-per-core.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/index_set.h"
#include "base/result.h"
#include "model/program.h"

namespace gangway::slurm {

struct Binding {
  enum class Kind : std::uint8_t {
    NotGiven,
    None,
    Rank,
    // Each task has its entry of `list`.
    Listed,
    // Only for CPUs. The first two count in memory domains.
    DomainByRank,
    ListedDomains,
    Threads,
    Cores,
    Domains,
    Sockets,
    // For memory and GPUs: those next to the task's CPUs.
    Closest,
    // Only for GPUs, with `count`.
    TasksPerGpu,
    GpusPerTask,
  };

  Kind kind = Kind::NotGiven;
  // A map or a mask, with repeats spelled out. It starts again for tasks past its end.
  std::vector<IndexSet> list;
  std::uint32_t count = 0;
  bool is_verbose = false;
  // Only for memory.
  bool only_prefers = false;
};

// An error's place is the word at fault.
Result<Binding> parse_cpu_binding(std::string_view text);
Result<Binding> parse_memory_binding(std::string_view text);
Result<Binding> parse_gpu_binding(std::string_view text);

// "0x0F", with at least so many digits.
std::string mask_text(const IndexSet& members, std::size_t digits = 1);

// How many of each core's threads are to be used. Zero is all.
std::uint32_t threads_asked(std::string_view hint, std::string_view threads_per_core);
std::uint32_t threads_asked(const DialectRecord& record);

// Where a CPU is a thread, a request that leaves threads idle is made for that many times its CPUs, so that
// it gets whole cores. The record keeps the factor, by which the job's variables count as its user did.
inline constexpr std::string_view kCpuFactorKey = "cpu-factor";
// Present if the request's CPUs for each task come from the factor alone.
inline constexpr std::string_view kImpliedCpusKey = "implied-cpus";
std::uint32_t cpu_factor(const DialectRecord& record);

}  // namespace gangway::slurm
