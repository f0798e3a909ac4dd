#pragma once

// A PBS command is a row of facts, from which its parsing, its help and the compatibility page are made.

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/common/options.h"
#include "dialect/pbs/refusal.h"

namespace gangway::pbs {

enum class Support : std::uint8_t { Works, NoEffect, Refused };

// For an option that does not work, `help` says what happens instead.
struct Flag : cli::OptionName {
  Support support = Support::Works;
  // Values, between blanks, that ask for what happens anyway and so earn no warning.
  std::string_view harmless;
};

template <std::size_t kFirst, std::size_t kSecond>
constexpr auto joined(const std::array<Flag, kFirst>& first, const std::array<Flag, kSecond>& second) {
  std::array<Flag, kFirst + kSecond> all;
  std::ranges::copy(second, std::ranges::copy(first, all.begin()).out);
  return all;
}

struct Invocation;

struct Manual {
  std::string_view name;
  std::string_view summary;
  // After the name, in the usage line.
  std::string_view synopsis;
  std::span<const Flag> flags;
  // Returns the exit status.
  Checked<int> (*run)(const Invocation&) = nullptr;
  // What -W takes, each by its name.
  std::span<const Flag> attributes;
  cli::Operands operands = cli::Operands::Anywhere;
};

struct Invocation {
  struct Given {
    const Flag* flag = nullptr;
    std::string value;
  };

  const Manual* manual = nullptr;
  // In the order typed. Each attribute of -W is one of its own.
  std::vector<Given> given;
  std::vector<std::string> operands;
  // So many of the operands came after "--".
  std::size_t after_dashes = 0;
  // All the words, between blanks.
  std::string line;

  // The last one counts.
  [[nodiscard]] std::optional<std::string_view> find(char letter) const;
  [[nodiscard]] std::optional<std::string_view> find(std::string_view name) const;
  [[nodiscard]] bool has(char letter) const { return find(letter).has_value(); }
  [[nodiscard]] bool has_any(std::string_view letters) const;
};

// `words` begins with the command's name. Refuses the options that Gangway does not support.
Checked<Invocation> read_invocation(const Manual& manual, std::vector<std::string> words);
// Those that have no effect, by their `flag_name`.
std::vector<std::string> idle_options(const Invocation& invocation);
void warn_of_idle(std::string_view command, const std::vector<std::string>& options);
void warn_of_idle_options(const Invocation& invocation);
// "-l", "--hosts" or "-W depend".
std::string flag_name(const Manual& manual, const Flag& flag);

tl::unexpected<Refusal> refuse_usage(const Manual& manual, std::string advice = {});
// On standard error. Returns the exit status.
int report(std::string_view command, const Refusal& refusal);

// Calls `act(operand)` for each, and goes on after a refusal, whose status is then the result.
template <class Act>
int for_each_operand(const Invocation& invocation, std::span<const std::string> operands, const Act& act) {
  int status = 0;
  for (const std::string& operand : operands) {
    if (const Checked<> done = act(operand); !done) status = report(invocation.manual->name, done.error());
  }
  return status;
}

int run_command(const Manual& manual, int argc, char** argv);

// The release of OpenPBS whose interface these commands have.
inline constexpr std::string_view kPbsVersion = "23.06.06";

}  // namespace gangway::pbs
