#include "cli/pbs/command_line.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "base/version.h"
#include "cli/common/terminal.h"
#include "cli/pbs/server.h"

namespace gangway::pbs {
namespace {

constexpr Flag kHelp{{"help", 0, "", "show this help"}};
constexpr Flag kVersion{{"version", 0, "", "show the version"}};

std::string usage_of(const Manual& manual) {
  return fmt::format("usage: {} {}", manual.name, manual.synopsis);
}

std::string help_of(const Manual& manual) {
  std::vector<const cli::OptionName*> working;
  for (const Flag& flag : manual.flags) {
    if (flag.support == Support::Works) working.push_back(&flag);
  }
  working.insert(working.end(), {&kHelp, &kVersion});
  std::string text =
      fmt::format("{}\n\nTo {}.\n\n{}", usage_of(manual), manual.summary, describe_options(working));
  for (const Flag& attribute : manual.attributes) {
    if (attribute.support != Support::Works) continue;
    const std::string typed =
        fmt::format("-W {}{}{}", attribute.name, attribute.value.empty() ? "" : "=", attribute.value);
    text += fmt::format("  {:<29} {}\n", typed, attribute.help);
  }
  return text;
}

// "depend=afterok:1,afterany:2,block=true": a part without '=' goes on with the one before it.
Checked<> add_attributes(Invocation& invocation, std::string_view list) {
  const std::span<const Flag> known = invocation.manual->attributes;
  const std::size_t before = invocation.given.size();
  for (const std::string& part : split_list(list)) {
    const std::size_t equals = part.find('=');
    const std::string_view name = trim(std::string_view{part}.substr(0, equals));
    const auto flag = std::ranges::find_if(known, [&](const Flag& one) { return one.name == name; });
    if (flag != known.end() && (equals == std::string::npos) == flag->value.empty()) {
      invocation.given.push_back({&*flag, equals == std::string::npos ? "" : part.substr(equals + 1)});
    } else if (equals == std::string::npos && invocation.given.size() > before) {
      invocation.given.back().value += ',' + part;
    } else {
      return refuse_option('W', part,
                           fmt::format("`{} --help` lists the attributes", invocation.manual->name));
    }
  }
  return {};
}

}  // namespace

std::optional<std::string_view> Invocation::find(char letter) const {
  const auto found = std::find_if(given.rbegin(), given.rend(),
                                  [&](const Given& one) { return one.flag->letter == letter; });
  return found == given.rend() ? std::nullopt : std::optional<std::string_view>{found->value};
}

std::optional<std::string_view> Invocation::find(std::string_view name) const {
  const auto found = std::find_if(given.rbegin(), given.rend(), [&](const Given& one) {
    return one.flag->name != nullptr && one.flag->name == name;
  });
  return found == given.rend() ? std::nullopt : std::optional<std::string_view>{found->value};
}

bool Invocation::has_any(std::string_view letters) const {
  return std::ranges::any_of(letters, [&](char letter) { return has(letter); });
}

std::string flag_name(const Manual& manual, const Flag& flag) {
  if (flag.letter != 0) return {'-', flag.letter};
  const bool is_attribute =
      std::ranges::any_of(manual.attributes, [&](const Flag& one) { return &one == &flag; });
  return fmt::format("{}{}", is_attribute ? "-W " : "--", flag.name);
}

Checked<Invocation> read_invocation(const Manual& manual, std::vector<std::string> words) {
  static constexpr Flag kAttributes{{nullptr, 'W', "LIST"}};
  Invocation invocation{.manual = &manual, .line = join(words, " ")};
  const bool takes_command = manual.operands == cli::Operands::EndOptions;
  const auto dashes = takes_command ? words.end() : std::ranges::find(words, "--");
  std::vector<char*> pointers;
  for (auto word = words.begin(); word != dashes; ++word) pointers.push_back(word->data());
  pointers.push_back(nullptr);
  std::vector<const cli::OptionName*> table = cli::option_names(manual.flags);
  table.insert(table.end(), {&kHelp, &kVersion});
  if (!manual.attributes.empty()) table.push_back(&kAttributes);

  cli::CommandLine scanned =
      scan_options(static_cast<int>(pointers.size() - 1), pointers.data(), table, manual.operands);
  if (scanned.malformed) return refuse_usage(manual);
  for (const cli::GivenOption& option : scanned.options) {
    const auto* flag = static_cast<const Flag*>(table[option.row]);  // NOLINT(*-static-cast-downcast)
    if (flag != &kAttributes) {
      invocation.given.push_back({flag, std::string{option.value}});
    } else if (auto added = add_attributes(invocation, option.value); !added) {
      return refuse(added.error());
    }
  }
  for (const auto& [flag, value] : invocation.given) {
    if (flag->support != Support::Refused) continue;
    return refuse(Status::Usage,
                  fmt::format("{} is not supported: {}", flag_name(manual, *flag), flag->help));
  }
  invocation.operands = std::move(scanned.operands);
  if (dashes == words.end()) return invocation;
  invocation.after_dashes = static_cast<std::size_t>(words.end() - dashes - 1);
  invocation.operands.insert(invocation.operands.end(), dashes + 1, words.end());
  return invocation;
}

void warn_of_idle(std::string_view command, const std::vector<std::string>& options) {
  for (const std::string& option : options)
    cli::print_error(fmt::format("{}: warning: {} has no effect in Gangway", command, option));
}

void warn_of_idle_options(const Invocation& invocation) {
  warn_of_idle(invocation.manual->name, idle_options(invocation));
}

std::vector<std::string> idle_options(const Invocation& invocation) {
  std::vector<std::string> idle;
  const std::vector<Invocation::Given>& given = invocation.given;
  for (auto one = given.begin(); one != given.end(); ++one) {
    const Flag& flag = *one->flag;
    if (flag.support != Support::NoEffect || contains(split_list(flag.harmless, ' '), one->value) ||
        std::ranges::find(one + 1, given.end(), &flag, &Invocation::Given::flag) != given.end())
      continue;
    idle.push_back(flag_name(*invocation.manual, flag));
  }
  return idle;
}

tl::unexpected<Refusal> refuse_usage(const Manual& manual, std::string advice) {
  cli::print_error(usage_of(manual));
  return refuse(Status::Usage, "", std::move(advice));
}

int report(std::string_view command, const Refusal& refusal) {
  if (!refusal.words.empty()) cli::print_error(fmt::format("{}: {}", command, refusal.words));
  cli::advise(command, refusal.advice);
  return static_cast<int>(refusal.status);
}

int run_command(const Manual& manual, int argc, char** argv) {
  std::vector<std::string> words{argv, argv + argc};
  words.front() = manual.name;
  const Checked<int> status =
      read_invocation(manual, std::move(words)).and_then([&](const Invocation& invocation) -> Checked<int> {
        if (invocation.find("help")) {
          cli::print(help_of(manual));
        } else if (invocation.find("version")) {
          cli::print_line(fmt::format("pbs_version = {} (Gangway {})", kPbsVersion, version()));
        } else {
          // The commands that run inside a job need no server's name.
          const bool is_in_job = manual.operands == cli::Operands::EndOptions;
          return (is_in_job ? Checked<>{} : Server{}.check_default()).and_then([&] {
            return manual.run(invocation);
          });
        }
        return 0;
      });
  if (!status) return report(manual.name, status.error());
  return cli::flush_output() || *status != 0
             ? *status
             : report(manual.name, {.words = "cannot write to standard output"});
}

}  // namespace gangway::pbs
