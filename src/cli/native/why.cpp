#include <fmt/core.h>

#include <array>

#include "base/spoken.h"
#include "base/text.h"
#include "cli/common/options.h"
#include "cli/common/table.h"
#include "cli/common/terminal.h"
#include "cli/native/advice_command.h"
#include "cli/native/answers.h"
#include "cli/native/commands.h"
#include "cli/native/job_choice.h"
#include "cli/native/job_words.h"
#include "cli/native/json_values.h"
#include "dialect/slurm/job_values.h"

namespace gangway::cli {
namespace {

struct Settings {
  bool json = false;
  bool help = false;
};

constexpr auto kOptions = std::to_array<Option<Settings>>({
    {{"json", 0, "", "print JSON"}, set_flag<Settings, &Settings::json>},
    {{"help", 'h', "", "show this help"}, set_flag<Settings, &Settings::help>},
});

constexpr std::string_view kUsage = R"(Usage: gangway why [OPTION...] JOB

Says what holds a job, which nodes fail it and why, who is ahead of it, when it should start,
and which change would start it now. For an array, it speaks of the first task that waits.

)";

constexpr auto kMeasureCodes =
    std::to_array<std::string_view>({"running_jobs", "waiting_jobs", "unfinished_jobs", "at_once",
                                     "widest_job", "longest_job", "borrow", "not_lent", "budget"});
constexpr auto kScopeCodes =
    std::to_array<std::string_view>({"cluster", "account", "partition", "priority_class"});

bool is_known(Instant moment) { return moment != Instant{} && moment != kNever; }

// The core has forgotten it, and the store has not.
Result<Explanation> from_history(Client& client, const JobRef& ref) {
  return find_records(client, ref).map([](wire::JobPage page) {
    Explanation told{.now = page.now, .view = std::move(page.jobs.back())};
    const std::string ending = ending_text(told.view.job);
    told.message = fmt::format("It does not wait: it has ended as {}{}.", state_name(told.view.job.state),
                               ending.empty() ? "" : ", " + ending);
    return told;
  });
}

Result<Explanation> explain(Client& client, const JobRef& ref) {
  Result<Explanation> told = client.call(wire::ExplainJob{ref});
  const bool is_forgotten =
      !told && (told.error().fault == Fault::JobEnded || told.error().fault == Fault::UnknownJob);
  return is_forgotten ? from_history(client, ref) : told;
}

// A range's label would name only the tasks that wait at this moment.
std::string id_for_commands(const JobRef& typed, const Job& job) {
  return job.array.is_set() && !job.array->is_task ? to_string(typed) : job_label(job);
}

Json limit_json(const LimitReached& reached) {
  const auto value = [&](std::int64_t count) -> Json {
    if (count == kUnlimited.count()) return nullptr;
    if (reached.measure == Measure::Budget) return static_cast<double>(count) / 3600;
    const bool in_thousandths =
        reached.measure == Measure::LongestJob || (!reached.resource.empty() && reached.resource != kMemory);
    return in_thousandths ? Json{static_cast<double>(count) / 1000} : Json{count};
  };
  return Json::object({{"scope", kScopeCodes.at(number(reached.scope))},
                       {"name", text_or_null(reached.name)},
                       {"user", text_or_null(reached.user)},
                       {"measure", kMeasureCodes.at(number(reached.measure))},
                       {"resource", text_or_null(reached.resource)},
                       {"limit", value(reached.limit)},
                       {"used", value(reached.used)},
                       {"wanted", value(reached.wanted)}});
}

Json explanation_json(const Explanation& told, const JobRef& ref) {
  const Job& job = told.view.job;
  const bool waits = job.state == State::Pending;
  Json nodes = Json::array();
  for (const NodeVerdict& verdict : told.nodes) {
    nodes.push(Json::object({{"nodes", verdict.nodes},
                             {"count", verdict.count},
                             {"reason", verdict.code},
                             {"message", verdict.text}}));
  }
  Json ahead = Json::array();
  for (const Job& other : told.ahead)
    ahead.push(Json::object({{"id", job_label(other)}, {"name", other.name}, {"user", other.user->name}}));
  Json advice = Json::array();
  for (const Advice& one : told.advice) {
    const std::vector<std::string> words = advice_command(one, job, id_for_commands(ref, job));
    advice.push(Json::object({{"message", one.text}, {"command", shell_line(words)}, {"arguments", words}}));
  }
  return Json::object({
      {"id", job_label(job)},
      {"state", state_name(job.state)},
      {"reason", waits || told.view.reason == WaitReason::UserLookup ? reason_code(told.view.reason)
                                                                     : state_name(job.state)},
      {"message", told.message},
      {"limit", told.view.limit.is_set() ? limit_json(*told.view.limit) : Json{}},
      {"expected_start_at", time_json(waits ? told.view.expected_start : Instant{})},
      {"promised_start_at", time_json(told.promised_start)},
      {"nodes", nodes},
      {"ahead_count", told.ahead_count},
      {"ahead", ahead},
      {"advice", advice},
  });
}

std::string timing_text(const Explanation& told) {
  const Instant expected = told.view.expected_start;
  std::vector<std::string> sentences;
  if (is_known(expected))
    sentences.push_back(fmt::format("It should start {}.", start_text(expected, told.now)));
  if (expected == kNever)
    sentences.emplace_back("Its start cannot be estimated: it waits for a job that has no time limit.");
  if (is_known(told.promised_start) && told.promised_start > told.now) {
    sentences.push_back(
        fmt::format("It is promised nodes by {}.", clock_text(told.promised_start, told.now)));
  }
  return join(sentences, " ");
}

void print_indented(const Table& table) {
  const std::string text = table.text(false);
  for (const std::string& line : split_list(text, '\n')) print_line("  " + line);
}

void print_explanation(const Explanation& told, const JobRef& ref) {
  const Job& job = told.view.job;
  const bool waits = job.state == State::Pending;
  print_line(without_controls(fmt::format(
      "Job {} ({}){}", job_label(job), job.name,
      waits ? fmt::format(" has waited {}.", spoken(std::max(told.now - job.submitted, Duration{}))) : ":")));
  print_line(without_controls(told.message));
  if (const std::string timing = timing_text(told); waits && !timing.empty()) print_line(timing);
  if (!told.nodes.empty()) {
    Table table{{{}, {}}};
    for (const NodeVerdict& verdict : told.nodes) {
      constexpr std::size_t kLongestList = 40;
      const bool is_long = verdict.nodes.size() > kLongestList;
      table.add_row({is_long ? fmt::format("{:.24}... ({})", verdict.nodes, counted(verdict.count, "node"))
                             : verdict.nodes,
                     verdict.text});
    }
    print_line("\nNodes:");
    print_indented(table);
  }
  if (told.ahead_count > 0) {
    Table table{{{}, {}, {}, {}, {}}};
    for (const Job& other : told.ahead) {
      table.add_row(
          {job_label(other), other.user->name, counted(slurm::cpu_count(other), "CPU"),
           other.terms->time_limit == kUnlimited ? "no limit" : length_text(other.terms->time_limit),
           other.name});
    }
    print_line(fmt::format("\n{} ahead of it{}", counted(static_cast<std::int64_t>(told.ahead_count), "job"),
                           told.ahead_count > told.ahead.size() ? ", first of all:" : ":"));
    print_indented(table);
  }
  if (!told.advice.empty()) print_line("\nTo start it now:");
  for (const Advice& advice : told.advice) {
    print_line(without_controls(fmt::format("  {}:", advice.text)));
    print_line("    " + without_controls(shell_line(advice_command(advice, job, id_for_commands(ref, job)))));
  }
}

Result<> why(int argc, char** argv) {
  Settings settings;
  const auto words = read_options(argc, argv, kOptions, settings);
  if (!words) return fail(words.error());
  if (settings.help) {
    print(std::string{kUsage} + option_help(kOptions));
    return {};
  }
  const auto refs = parse_job_refs(*words);
  if (!refs) return fail(refs.error());
  if (refs->size() != 1 || refs->front().step)
    return fail(Fault::Invalid, "it takes one job", "write it like gangway why 12, or 12_3 for a task");
  const JobRef& ref = refs->front();

  Client client;
  const Result<Explanation> told = explain(client, ref);
  if (!told) return fail(told.error());
  settings.json ? print_line(printable(explanation_json(*told, ref).text())) : print_explanation(*told, ref);
  return {};
}

}  // namespace

Result<Json> why_json(Client& client, const JobRef& ref) {
  return explain(client, ref).map([&](const Explanation& told) { return explanation_json(told, ref); });
}

int why_main(int argc, char** argv) { return exit_status("gangway why", why(argc, argv)); }

}  // namespace gangway::cli
