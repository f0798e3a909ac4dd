#include "cli/simulate/simulate.h"

#include <fmt/core.h>

#include <array>
#include <filesystem>
#include <fstream>

#include "base/base_name.h"
#include "base/spelling.h"
#include "base/spoken.h"
#include "cli/common/command.h"
#include "cli/common/json.h"
#include "cli/common/options.h"
#include "cli/common/table.h"
#include "cli/common/terminal.h"
#include "cli/simulate/settings.h"
#include "config/config.h"
#include "config/values.h"
#include "os/descriptor.h"
#include "sim/packing_trial.h"
#include "sim/presets.h"
#include "sim/report.h"

namespace gangway::cli {
namespace {

using S = SimulateSettings;

constexpr std::string_view kUsage = R"(Usage: gangway simulate LOG [OPTION...]
       gangway simulate --history [OPTION...]

Replays jobs through the scheduler and says how long they waited. Nothing is run.
LOG is an SWF log, an export from `sacct --parsable2` or the openb list of pods, plain or gzipped.

)";

template <auto kMember>
Result<> text(S& settings, std::string_view value) {
  settings.*kMember = value;
  return {};
}

template <auto kMember, std::uint32_t kMost = 1'000'000>
Result<> count(S& settings, std::string_view value) {
  return config::parse_count(value, kMost).map([&](std::uint32_t number) { settings.*kMember = number; });
}

template <auto kMember>
Result<> flag(S& settings, std::string_view /*value*/) {
  settings.*kMember = true;
  return {};
}

constexpr auto kOptions = std::to_array<Option<S>>({
    {{"history", 0, "",
      "replay the running cluster's ended jobs, on its nodes and by default under its policy"},
     flag<&S::from_history>},
    {{"config", 0, "FILE", "the gangway.yaml to replay under"}, text<&S::config>},
    {{"policy", 0, "NAME", "order and backfill as fcfs, easy, easy++ or default"}, text<&S::preset>},
    {{"compare", 0, "NAME|FILE", "replay under this policy or gangway.yaml too, and show both"},
     text<&S::compare>},
    {{"procs", 0, "N", "the machine is one pool of N processors; by default as the log says"},
     count<&S::processors>},
    {{"nodes", 0, "N", "the machine has the nodes n1 to nN"}, count<&S::nodes>},
    {{"cpus", 0, "N", "each with N CPUs,"}, count<&S::cpus>},
    {{"mem", 0, "MB", "this much memory (by default, enough)"}, count<&S::memory_mib, 1U << 30U>},
    {{"gpus", 0, "N", "and N GPUs"}, count<&S::gpus>},
    {{"node-list", 0, "FILE", "the machine's nodes, in the form of the openb list of nodes"},
     text<&S::node_list>},
    {{"no-own-nodes", 0, "", "the machine has only the nodes on demand of the gangway.yaml"},
     flag<&S::has_no_nodes>},
    {{"pack", 0, "PERCENT",
      "instead of replaying, offer jobs for this share of the GPUs and say how many were allocated"},
     count<&S::load, 1000>},
    {{"seeds", 0, "N", "with --pack, the mean over N random orders"}, count<&S::seeds, 1000>},
    {{"starts", 0, "FILE", "write each job's number and its start, in seconds on the log's clock"},
     text<&S::starts>},
    {{"html", 0, "FILE", "write a report with plots"}, text<&S::html>},
    {{"json", 0, "", "print the figures as JSON"}, flag<&S::json>},
    {{"help", 'h', "", "show this help"}, flag<&S::help>},
});

struct NamedPolicy {
  std::string name;
  Policy policy;
};

Result<> check(S& settings, const std::vector<std::string>& operands) {
  if (operands.size() != (settings.from_history ? 0 : 1))
    return fail(Fault::Invalid, "it replays one log", "name one, or give --history alone");
  if (!operands.empty()) settings.log = operands.front();
  for (const std::string* output : {&settings.html, &settings.starts}) {
    for (const std::string* input :
         {&settings.log, &settings.config, &settings.compare, &settings.node_list}) {
      if (std::error_code missing; std::filesystem::equivalent(*output, *input, missing))
        return fail(Fault::Invalid, fmt::format("{} is one of the inputs", *output), "write to another file");
    }
  }
  if (settings.has_no_nodes &&
      (settings.processors > 0 || settings.cpus > 0 || !settings.node_list.empty() || settings.load > 0))
    return fail(Fault::Invalid, "--no-own-nodes leaves no machine to describe or to pack",
                "leave out one or the other");
  if (settings.processors > 0 && (settings.nodes > 0 || settings.cpus > 0))
    return fail(Fault::Invalid, "--procs makes one node", "leave it out, or --nodes and --cpus");
  if (settings.processors == 0 && settings.cpus == 0 &&
      (settings.nodes > 0 || settings.memory_mib > 0 || settings.gpus > 0))
    return fail(Fault::Invalid, "the nodes have no CPUs", "add --cpus N");
  if (settings.load > 0 && !(settings.starts.empty() && settings.html.empty() && settings.compare.empty()))
    return fail(Fault::Invalid, "--pack has no starts, report or comparison", "leave out one or the other");
  return {};
}

Result<std::vector<NamedPolicy>> policies_of(const S& settings, const Policy& own) {
  const auto base = settings.config.empty() ? own : config::read_policy_file(settings.config);
  if (!base) return fail(base.error());
  std::vector<NamedPolicy> policies{{!settings.config.empty() ? settings.config
                                     : settings.from_history  ? "current"
                                                              : "default",
                                     *base}};
  if (!settings.preset.empty()) {
    auto preset = sim::with_preset(*base, settings.preset);
    if (!preset) {
      return fail(Fault::Invalid, fmt::format("'{:.80}' is not a policy", settings.preset),
                  suggest(settings.preset, {"fcfs", "easy", "easy++", "default"}));
    }
    policies.front() = {settings.preset, std::move(*preset)};
  }
  if (settings.compare.empty()) return policies;
  const auto preset = sim::with_preset(*base, settings.compare);
  auto other = preset ? *preset : config::read_policy_file(settings.compare);
  if (!other) return fail(other.error());
  policies.push_back({settings.compare, std::move(*other)});
  return policies;
}

// Not by renaming, so that it may be /dev/stdout.
Result<> write_file(const std::string& path, const std::string& contents) {
  std::ofstream file{path};
  if (file << contents << std::flush) return {};
  return os::system_failure("cannot write " + path);
}

std::string starts_of(const sim::Workload& workload, const sim::Replay& replay) {
  std::string lines;
  for (std::size_t index = 0; index < workload.jobs.size(); ++index) {
    const Instant start = replay.runs[index].start;
    if (start != Instant{})
      lines += fmt::format("{} {}\n", workload.jobs[index].name,
                           (start - workload.origin) / std::chrono::seconds{1});
  }
  return lines;
}

std::string summary_of(const sim::Workload& workload) {
  const Resources machine = sim::capacity_of(workload);
  const std::int64_t gpus = machine.devices_of(kGpu).whole();
  std::string summary =
      fmt::format("{} of {} on {} with {}{}.", counted(std::ssize(workload.jobs), "job"),
                  counted(std::ssize(workload.users), "user"), counted(std::ssize(workload.nodes), "node"),
                  counted(machine.cpus.whole(), "CPU"), gpus > 0 ? " and " + counted(gpus, "GPU") : "");
  if (workload.nodes.empty())
    summary = fmt::format("{} of {} on nodes on demand alone.", counted(std::ssize(workload.jobs), "job"),
                          counted(std::ssize(workload.users), "user"));
  for (const auto& [why, records] : workload.skipped)
    summary += fmt::format(" Left out: {} that {}.", records, why);
  return summary;
}

Json json_of(const sim::Trial& trial) {
  Json json = Json::object({{"policy", trial.name}});
  for (const sim::FigureField& field : sim::figure_fields()) json.set(field.key, trial.figures.*field.member);
  return json.set("replay_seconds", trial.seconds);
}

void print_table(const std::vector<sim::Trial>& trials) {
  std::vector<std::vector<std::string>> rows = sim::comparison(trials);
  std::vector<Table::Column> columns;
  for (std::string& heading : rows.front())
    columns.push_back({without_controls(heading), columns.empty() ? Align::Left : Align::Right});
  Table table{std::move(columns)};
  for (std::size_t row = 1; row < rows.size(); ++row) table.add_row(std::move(rows[row]));
  print(table.text());
}

Result<> pack(const S& settings, const sim::Workload& workload, const NamedPolicy& named) {
  sim::Packed mean;
  for (std::uint32_t seed = 1; seed <= settings.seeds; ++seed) {
    const auto packed = sim::try_packing(workload, named.policy, settings.load, seed);
    if (!packed) return fail(packed.error());
    mean.at_full_load += packed->at_full_load / settings.seeds;
    mean.at_end += packed->at_end / settings.seeds;
  }
  if (settings.json) {
    print_line(Json::object({{"load", settings.load},
                             {"seeds", settings.seeds},
                             {"gpus_allocated", mean.at_end},
                             {"gpus_allocated_at_full_load", mean.at_full_load}})
                   .text());
    return {};
  }
  print_line(summary_of(workload));
  if (settings.load > 100)
    print_line(fmt::format("GPUs allocated at a load of 100%: {:.2f}%", mean.at_full_load));
  print_line(fmt::format("GPUs allocated at a load of {}%: {:.2f}%", settings.load, mean.at_end));
  return {};
}

Result<> compare(const S& settings, const sim::Workload& workload, const std::vector<NamedPolicy>& policies) {
  std::vector<sim::Trial> trials;
  for (const auto& [name, policy] : policies) {
    const auto began = std::chrono::steady_clock::now();
    auto replay = sim::replay(workload, policy);
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - began;
    if (!replay) return fail(replay.error());
    const sim::Figures figures = sim::figures_of(workload, *replay);
    if (figures.refused > 0)
      print_error(fmt::format("gangway simulate: {} refused {}, the first {}", name,
                              counted(static_cast<std::int64_t>(figures.refused), "job"),
                              replay->first_refusal));
    if (figures.jobs == 0)
      return fail(Fault::Invalid, fmt::format("no job ran under {}", name),
                  "check the size of the machine and the limits");
    trials.push_back({name, std::move(*replay), figures, took.count()});
  }
  if (settings.json) {
    Json json = json_of(trials.front());
    print_line((trials.size() > 1 ? json.set("compared", json_of(trials.back())) : json).text());
  } else {
    print_line(summary_of(workload) + "\n");
    print_table(trials);
    if (trials.front().figures.jobs != trials.back().figures.jobs)
      print_line("\nThe two did not run the same jobs, and the one that ran fewer had less load.");
  }
  flush_output();
  if (auto written = settings.starts.empty()
                         ? Result<>{}
                         : write_file(settings.starts, starts_of(workload, trials.front().replay));
      !written)
    return written;
  if (settings.html.empty()) return {};
  const std::string title =
      "Replay of " + (settings.from_history ? "the cluster's history" : std::string{base_name(settings.log)});
  return write_file(settings.html, sim::html_report(title, summary_of(workload), workload, trials));
}

Result<> simulate(int argc, char** argv) {
  S settings;
  const auto operands = read_options(argc, argv, kOptions, settings);
  if (!operands) return fail(operands.error());
  if (settings.help) {
    print(std::string{kUsage} + option_help(kOptions));
    return {};
  }
  const auto input = check(settings, *operands).and_then([&] { return read_input(settings); });
  if (!input) return fail(input.error());
  const auto policies = policies_of(settings, input->policy);
  if (!policies) return fail(policies.error());
  return settings.load > 0 ? pack(settings, input->workload, policies->front())
                           : compare(settings, input->workload, *policies);
}

}  // namespace

int simulate_main(int argc, char** argv) { return exit_status("gangway simulate", simulate(argc, argv)); }

}  // namespace gangway::cli
