#pragma once

// Each target gives any bytes to some parsers. It throws if a property does not hold.

#include <span>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/time.h"

namespace gangway::fuzz {

struct Target {
  // Also of its folder in corpus/.
  std::string_view name;
  void (*run)(std::string_view input);
};
std::span<const Target> targets();

void config_file(std::string_view input);
void directives(std::string_view input);
void formats(std::string_view input);
void host_lists(std::string_view input);
void messages(std::string_view input);
void pbs_import(std::string_view input);
void pmi_commands(std::string_view input);
void sacct(std::string_view input);
void pbs_select(std::string_view input);
void slurm_import(std::string_view input);
void slurm_values(std::string_view input);
void swf(std::string_view input);

// In January 2030.
inline constexpr Instant kNow{std::chrono::seconds{1'894'000'000}};

void require(bool holds, std::string_view property);

// Refusing any input is allowed, but not without a word.
template <class T>
bool is_accepted(const Result<T>& result) {
  require(result || !result.error().problem.empty(), "a refusal names its cause");
  return result.has_value();
}

// Whether it may have a host list or a range that is allowed but long, on which a run would spend its time.
bool has_long_range(std::string_view input);

}  // namespace gangway::fuzz
