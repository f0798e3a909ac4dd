#include "cli/lint/lint.h"

#include <fmt/core.h>
#include <getopt.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/limits.h"
#include "cli/common/command.h"
#include "cli/common/json.h"
#include "cli/common/options.h"
#include "cli/common/terminal.h"
#include "cli/lint/review.h"
#include "os/files.h"

namespace gangway::cli {
namespace {

constexpr int kFlawed = 1;
constexpr int kTrouble = 2;

constexpr std::string_view kUsage = R"(Usage: gangway lint [OPTION...] SCRIPT...

Finds what silently goes wrong in job scripts with #SBATCH or #PBS lines. Nothing is submitted or run.
It exits 0 if it found nothing, 1 if it did, and 2 if a script could not be read. "-" is standard input.

)";

struct Settings {
  bool offline = false;
  bool json = false;
  bool help = false;
};

constexpr auto kOptions = std::to_array<Option<Settings>>({
    {{"offline", 0, "", "do not ask the cluster about its nodes, its limits and your past jobs"},
     set_flag<Settings, &Settings::offline>},
    {{"json", 0, "", "print the findings as JSON"}, set_flag<Settings, &Settings::json>},
    {{"help", 'h', "", "show this help"}, set_flag<Settings, &Settings::help>},
});

void examine(Review& review) {
  if (check_text(review)) {
    if (review.is_for_slurm || !review.is_for_pbs) check_slurm(review);
    if (review.is_for_pbs) check_pbs(review);
  }
  // Those of the whole script come last.
  std::ranges::stable_sort(review.flaws, {}, [](const Flaw& flaw) { return flaw.line - 1; });
}

}  // namespace

int lint_main(int argc, char** argv) {
  Settings settings;
  auto files = read_options(argc, argv, kOptions, settings);
  if (files && settings.help) {
    print(std::string{kUsage} + option_help(kOptions));
    return 0;
  }
  if (files && files->empty()) files = fail(Fault::Invalid, "name a script", "see gangway lint --help");
  if (!files) return exit_status("gangway lint", fail(files.error())), kTrouble;
  // A directive's fault is reported with its line, and not by getopt.
  opterr = 0;

  Client client;
  client.set_patience(std::chrono::seconds{2});
  bool asks = !settings.offline;
  int status = 0;
  Json findings = Json::array();
  for (const std::string& file : *files) {
    auto text = file == "-" ? os::read_all(STDIN_FILENO, file, kMaxScriptBytes)
                            : os::read_file(file, kMaxScriptBytes);
    if (!text) {
      exit_status("gangway lint", fail(text.error()));
      status = kTrouble;
      continue;
    }
    Review review{file, std::move(*text), asks ? &client : nullptr};
    examine(review);
    for (const auto& [line, code, problem, fix] : review.flaws) {
      status = std::max(status, kFlawed);
      findings.push(Json::object({{"file", file},
                                  {"line", line == 0 ? Json{} : Json{line}},
                                  {"code", code},
                                  {"problem", problem},
                                  {"fix", fix}}));
      const Error words{
          .place = line == 0 ? file : fmt::format("{}:{}", file, line), .problem = problem, .fix = fix};
      if (!settings.json) print_line(without_controls(fmt::format("{} [{}]", words.text(), code)));
    }
    if (!review.unanswered) continue;
    asks = false;
    print_error("gangway lint: requests were not checked against the nodes or past jobs: " +
                review.unanswered->problem);
  }
  if (settings.json) print_line(Json::object({{"findings", findings}, {"cluster_checked", asks}}).text());
  return status;
}

}  // namespace gangway::cli
