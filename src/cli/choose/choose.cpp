#include "cli/choose/choose.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <iostream>

#include "base/text.h"
#include "choose/built_in.h"
#include "cli/choose/results.h"
#include "cli/common/command.h"
#include "cli/common/options.h"
#include "cli/common/terminal.h"

namespace gangway::cli {
namespace {

using choose::Answers;
using choose::Catalog;
using choose::Question;

constexpr std::string_view kUsage = R"(Usage: gangway choose [QUESTION=ANSWER...] [--json]

Says which batch schedulers fit your needs, which may, and which do not, with a source for each fact.
It needs no cluster. Any question may be left out. On a terminal, with no arguments, it asks them.

)";

struct Settings {
  bool json = false;
  bool help = false;
};

constexpr auto kOptions = std::to_array<Option<Settings>>({
    {{"json", 0, "", "print the results as JSON"}, set_flag<Settings, &Settings::json>},
    {{"help", 'h', "", "show this help"}, set_flag<Settings, &Settings::help>},
});

void print_help(const Catalog& catalog) {
  print(std::string{kUsage} + option_help(kOptions) + "\nQuestions:\n");
  for (const Question& question : catalog.questions) {
    print_line(fmt::format("  {:<21}{}\n{:23}{}{}", question.id, question.asks, "",
                           question.takes_several ? "one or more of " : "", allowed_answers(question)));
  }
}

// "1, 3" as the ids of those answers. Anything but the menu's numbers stays as it was typed.
std::string from_menu(const Question& question, const std::string& typed) {
  std::string spaced = typed;
  std::ranges::replace(spaced, ',', ' ');
  std::vector<std::string> ids;
  for (const std::string& word : split_list(spaced, ' ')) {
    const std::size_t number = parse_number<std::size_t>(trim(word)).value_or(0);
    if (number == 0 || number > question.answers.size()) return typed;
    ids.push_back(question.answers[number - 1].id);
  }
  return join(ids, ",");
}

// False once the input has ended.
bool ask(const Question& question, Answers& answers) {
  for (std::size_t at = 0; at < question.answers.size(); ++at)
    print_line(fmt::format("  {}  {}", at + 1, question.answers[at].label));
  while (true) {
    print(question.id + "> ");
    flush_output();
    std::string line;
    if (!std::getline(std::cin, line)) return false;
    if (trim(line).empty()) return true;
    const Result<> added = add_answers(answers, question, from_menu(question, line));
    if (added) return true;
    print_error(added.error().text() + ", or press Enter to skip");
  }
}

Answers interview(const Catalog& catalog) {
  print_line("Type an answer or its number. Enter skips a question, and Ctrl-D the rest.");
  Answers answers;
  std::size_t number = 0;
  for (const Question& question : catalog.questions) {
    print_line(fmt::format("\n[{}/{}] {}{}", ++number, catalog.questions.size(), question.asks,
                           question.takes_several ? " (one or more)" : ""));
    if (!ask(question, answers)) break;
    // Says how the answer was taken: a 2 may have been meant as two tasks a second.
    if (answers.contains(question.id))
      print_line(as_argument(question, answers) + ": " + results_tally(catalog, answers));
  }
  print("\n\n");
  return answers;
}

Result<> run(int argc, char** argv) {
  Settings settings;
  const auto arguments = read_options(argc, argv, kOptions, settings);
  if (!arguments) return fail(arguments.error());
  const Result<Catalog> catalog = choose::read_catalog(choose::built_in_catalog());
  if (!catalog) return fail(catalog.error());
  if (settings.help) {
    print_help(*catalog);
    return {};
  }
  const bool asks =
      arguments->empty() && !settings.json && ::isatty(STDIN_FILENO) != 0 && output_is_terminal();
  const Result<Answers> answers = asks ? interview(*catalog) : read_arguments(*catalog, *arguments);
  if (!answers) return fail(answers.error());
  print(settings.json ? results_json(*catalog, *answers).text() + '\n' : results_text(*catalog, *answers));
  if (!flush_output()) return fail(Fault::System, "cannot write the results");
  return {};
}

}  // namespace

int choose_main(int argc, char** argv) { return exit_status("gangway choose", run(argc, argv)); }

}  // namespace gangway::cli
