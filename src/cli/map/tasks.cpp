#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "cli/common/json.h"
#include "cli/common/terminal.h"
#include "cli/map/commands.h"
#include "cli/map/find_map.h"
#include "cli/map/run.h"
#include "cli/native/job_words.h"
#include "cli/native/json_values.h"

namespace gangway::cli::map {
namespace {

struct Choice {
  bool only_failed = false;
  bool only_unfinished = false;
  bool output = false;
  bool errors = false;
  bool json = false;
  bool help = false;
  IndexSet numbers;
};

constexpr auto kOptions = std::to_array<Option<Choice>>({
    {{"failed", 0, "", "only those that failed or timed out"}, set_flag<Choice, &Choice::only_failed>},
    {{"unfinished", 0, "", "only those that have not run to an end"},
     set_flag<Choice, &Choice::only_unfinished>},
    {{"output", 'o', "", "print what they wrote, in place of the list"}, set_flag<Choice, &Choice::output>},
    {{"stderr", 'e', "", "print only what they wrote to standard error"}, set_flag<Choice, &Choice::errors>},
    {{"json", 0, "", "for scripts"}, set_flag<Choice, &Choice::json>},
    {{"help", 'h', "", "show this help"}, set_flag<Choice, &Choice::help>},
});

constexpr std::string_view kUsage = R"(Usage: gangway tasks [OPTION...] JOB [NUMBERS]

Lists the tasks of a map (12, or 12.0 for one that ran inside job 12), with the last try of each,
retries included. NUMBERS are such as 7 or 1-10,15.

  gangway tasks 12 --failed
  gangway tasks 12 7 --output

)";

std::string_view state_of(const std::optional<TaskResult>& result) {
  if (!result) return "unfinished";
  const Ended& ended = result->ended;
  if (ended.was_stopped) return "interrupted";
  if (ended.timed_out) return "timed_out";
  return ended.ok() ? "completed" : "failed";
}

bool is_chosen(const Choice& choice, const std::optional<TaskResult>& result) {
  if (!choice.only_failed && !choice.only_unfinished) return true;
  const bool is_unfinished = !result || result->ended.was_stopped;
  return is_unfinished ? choice.only_unfinished : choice.only_failed && !result->ended.ok();
}

void print_output(const Record& record, const TaskResult& result, const Choice& choice) {
  for (const Piece& piece : result.pieces) {
    if (choice.errors && !piece.is_error) continue;
    record.read_output(piece, [&](std::string_view block) {
      if (piece.is_error && !choice.errors) return flush_output() && os::write_all(STDERR_FILENO, block);
      print(block);
      return true;
    });
  }
}

Json json_of(const Row& row, const std::optional<TaskResult>& result, const std::string& command) {
  const Ended ended = result ? result->ended : Ended{};
  const bool has_run = ended.start != Instant{};
  const auto if_run = [&](const Json& value) { return has_run ? value : Json{}; };
  return Json::object({{"task", row.task},
                       {"state", state_of(result)},
                       {"exit_code", if_run(ended.exit.code)},
                       {"signal", if_run(ended.exit.signal)},
                       {"node", result ? Json{result->node} : Json{}},
                       {"started", time_json(ended.start)},
                       {"seconds", if_run(std::chrono::duration<double>{ended.run_time}.count())},
                       {"input", row.values},
                       {"command", command}});
}

// The columns are fixed, since a million rows are not held to measure them.
void print_row(std::string_view task, std::string_view state, std::string_view exit, std::string_view time,
               std::string_view node, std::string_view command) {
  print_line(without_controls(
      fmt::format("{:>7}  {:<11}  {:>4}  {:>7}  {:<10}  {}", task, state, exit, time, node, command)));
}

void print_row(const Row& row, const std::optional<TaskResult>& result, const std::string& command) {
  const Ended ended = result ? result->ended : Ended{};
  const bool has_run = ended.start != Instant{};
  const std::string time = ended.run_time < std::chrono::seconds{10}
                               ? fmt::format("{:.2f}s", std::chrono::duration<double>{ended.run_time}.count())
                               : length_text(ended.run_time);
  print_row(std::to_string(row.task), state_of(result),
            has_run ? std::to_string(ended.exit.shell_code()) : "-", has_run ? time : "-",
            result ? result->node : "-", command);
}

Result<> list(const FoundMap& map, const Choice& choice) {
  Record record;
  const Result<Plan> plan = record.open(map.record, false);
  const Result<Settings> settings = plan.and_then(settings_of);
  if (!settings) return fail(settings.error());
  const bool prints_output = choice.output || choice.errors;
  if (prints_output && settings->forgets_output)
    return fail(Fault::Invalid, fmt::format("map {} ran with --forget-output, and has kept none", map.label));
  const auto is_named = [&](TaskNumber task) {
    return choice.numbers.empty() ||
           (task <= UINT32_MAX && choice.numbers.contains(static_cast<IndexSet::Index>(task)));
  };
  // One more than the offset of each task's last result.
  std::vector<std::uint64_t> places;
  record.each_result([&](const TaskResult& result, std::uint64_t offset) {
    if (!is_named(result.ended.task)) return;
    if (result.ended.task >= places.size()) places.resize(result.ended.task + 1);
    places[result.ended.task] = offset + 1;
  });

  const CommandTemplate command{plan->command};
  if (!prints_output && choice.json) print(R"({"tasks":[)");
  if (!prints_output && !choice.json) print_row("TASK", "STATE", "EXIT", "TIME", "NODE", "COMMAND");
  TaskNumber last = 0;
  std::uint64_t shown = 0;
  std::uint64_t with_results = 0;
  const bool is_whole = record.each_input([&](const Row& row) {
    last = row.task;
    if (!is_named(row.task)) return;
    const bool has_result = row.task < places.size() && places[row.task] != 0;
    const auto result = has_result ? record.result_at(places[row.task] - 1) : std::nullopt;
    with_results += result ? 1U : 0U;
    if (!is_chosen(choice, result)) return;
    if (prints_output) return result ? print_output(record, *result, choice) : void();
    const std::string text = command.shown({row.values, row.task, result ? result->ended.slot : 1});
    if (!choice.json) return print_row(row, result, text);
    print((shown++ == 0 ? "" : ",") + json_of(row, result, text).text());
  });
  if (!prints_output && choice.json) print_line(fmt::format(R"(],"input_is_whole":{}}})", is_whole));
  if (!choice.numbers.empty() && (choice.numbers.front() > last || choice.numbers.back() == 0)) {
    return fail(Fault::Invalid, fmt::format("map {} has no task {}", map.label, choice.numbers.front()),
                fmt::format("they are numbered from 1 to {}", last));
  }
  if (prints_output && choice.numbers.size() == 1 && with_results == 0)
    return fail(Fault::JobPending, fmt::format("task {} has not ended", choice.numbers.front()),
                "its output can be read when it has");
  return flush_output() ? Result<>{} : os::system_failure("cannot write the output");
}

Result<> tasks(int argc, char** argv) {
  Choice choice;
  Result<Words> operands = read_options(argc, argv, kOptions, choice);
  if (!operands) return fail(operands.error());
  if (choice.help) {
    print(std::string{kUsage} + option_help(kOptions));
    return {};
  }
  if (operands->size() == 2) {
    Result<IndexSet> numbers = IndexSet::parse(operands->back());
    if (!numbers) return fail(numbers.error());
    choice.numbers = std::move(*numbers);
    operands->pop_back();
  }
  Result<JobRef> ref = one_job_in(*operands);
  if (!ref) return fail(ref.error());
  Client client;
  // 12_7 is task 7 of map 12, as for `gangway logs`, unless 12 is an array.
  if (!ref->indices.empty() && choice.numbers.empty() &&
      find_own_job(client, {ref->id}).map([](const Job& job) { return !job.array.is_set(); }).value_or(false))
    choice.numbers = std::exchange(ref->indices, {});
  const auto maps =
      find_own_job(client, *ref).and_then([&](const Job& job) { return maps_in(client, *ref, job); });
  if (!maps) return fail(maps.error());
  if (maps->size() == 1) return list(maps->front(), choice);
  if (maps->empty()) {
    return fail(Fault::Invalid, fmt::format("job {} is not a map, and has run none", to_string(*ref)),
                "`gangway jobs` lists the tasks of an array");
  }
  Words labels;
  for (const FoundMap& map : *maps) labels.push_back(map.label);
  return fail(Fault::Invalid, fmt::format("job {} has run {} maps", to_string(*ref), maps->size()),
              fmt::format("name one of {:.200}", join(labels, ", ")));
}

}  // namespace

int tasks_main(int argc, char** argv) { return exit_status("gangway tasks", tasks(argc, argv)); }

}  // namespace gangway::cli::map
