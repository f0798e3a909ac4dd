#include <fmt/core.h>

#include <array>

#include "base/text.h"
#include "cli/common/options.h"
#include "cli/common/terminal.h"
#include "cli/slurm/commands.h"
#include "cli/slurm/sacctmgr_commands.h"
#include "cli/slurm/slurm_errors.h"

namespace gangway::cli {
namespace {

using sacctmgr::Kind;
using sacctmgr::Options;
using scontrol::Keyword;

template <auto... kFlags>
Result<> switch_on([[maybe_unused]] Options& options, std::string_view /*value*/) {
  ((options.*kFlags = true), ...);
  return {};
}

constexpr auto kOptions = std::to_array<Option<Options>>({
    {{"immediate", 'i', "", "make a change without asking"}, switch_on<&Options::immediate>},
    {{"associations", 's', "", "a row for each of a user's accounts, or an account's users"},
     switch_on<&Options::with_associations>},
    {{"noheader", 'n', "", "leave out the headings"}, switch_on<&Options::no_header>},
    {{"parsable", 'p', "", "end each field with |"}, switch_on<&Options::parsable, &Options::ends_with_bar>},
    {{"parsable2", 'P', "", "put | between fields"}, switch_on<&Options::parsable>},
    {{"readonly", 'r', "", "refuse changes"}, switch_on<&Options::read_only>},
    {{"quiet", 'Q', "", "do not report a change"}, switch_on<&Options::quiet>},
    {{"verbose", 'v'}, switch_on<>},
    {{"help", 'h', "", "print this help"}, switch_on<&Options::help>},
    {{"usage"}, switch_on<&Options::help>},
    {{"version", 'V', "", "print the version"}, switch_on<&Options::version>},
});

constexpr std::string_view kUsage =
    R"(Usage: sacctmgr [OPTION...] show ENTITY [NAMES] [KEY=NAMES...] [withassoc] [tree] [format=FIELD[%WIDTH],...]
       sacctmgr [OPTION...] add ENTITY NAMES [KEY=VALUE...]
       sacctmgr [OPTION...] modify ENTITY NAMES [KEY=NAMES...] set KEY=VALUE...
       sacctmgr [OPTION...] delete ENTITY NAMES [KEY=NAMES...]

ENTITY is account, user, qos or coordinator; association and cluster can be shown and modified.
A value of -1 lifts a limit. What gangway.yaml defines is changed there.

  sacctmgr add account physics Fairshare=30 GrpTRES=cpu=64,gres/gpu=2
  sacctmgr add user ada Account=physics MaxJobs=10

)";

struct Verb {
  Keyword keyword;
  std::string_view name;
  // Null for one that Gangway lacks.
  Result<> (*run)(Kind, scontrol::Words, const Options&) = nullptr;
};

constexpr auto kVerbs = std::to_array<Verb>({
    {{"show", 3}, "list", sacctmgr::show},
    {{"list", 3}, "list", sacctmgr::show},
    {{"add", 3}, "add", sacctmgr::add},
    {{"create", 3}, "add", sacctmgr::add},
    {{"modify", 1}, "modify", sacctmgr::modify},
    {{"update", 1}, "modify", sacctmgr::modify},
    {{"delete", 3}, "delete", sacctmgr::remove},
    {{"remove", 3}, "delete", sacctmgr::remove},
    {{"load", 2}},
    {{"dump", 3}},
    {{"archive", 3}},
});

Result<> run(const std::vector<std::string>& words, const Options& options) {
  const std::string typed = words.empty() ? "help" : words.front();
  if (options.version || Keyword{"version", 4}.matches(typed)) {
    print_line(slurm_version_line());
    return {};
  }
  if (options.help || Keyword{"help", 2}.matches(typed)) {
    print(std::string{kUsage} + option_help(kOptions));
    return {};
  }
  const Verb* verb = scontrol::find_keyword(kVerbs, typed);
  if (verb == nullptr) return fail(Fault::Invalid, "invalid keyword: " + typed);
  if (verb->run == nullptr)
    return fail(Fault::Invalid, fmt::format("sacctmgr: error: Gangway does not support '{}'", typed));
  const Kind* kind = words.size() < 2 ? nullptr : sacctmgr::find_kind(words[1]);
  if (kind == nullptr || (*kind == Kind::Coordinator && verb->name == "list")) {
    return fail(Fault::Invalid,
                fmt::format("No valid entity in {} command\n"
                            R"(Input line must include "Account", "Association", "Cluster", "QOS" or "User")",
                            verb->name));
  }
  return verb->run(*kind, scontrol::Words{words}.subspan(2), options).map_error([](Error error) {
    if (error.fault == Fault::Invalid) return error;
    error.place =
        error.fault == Fault::Denied ? "sacctmgr: error: Access/permission denied" : "sacctmgr: error";
    return error;
  });
}

}  // namespace

int sacctmgr_main(int argc, char** argv) {
  Options options;
  const Result<> done = read_options(argc, argv, kOptions, options).and_then([&](const auto& words) {
    return run(words, options);
  });
  if (done) return 0;
  const std::string text =
      done.error().problem.empty() ? "Try \"sacctmgr --help\" for more information" : done.error().text();
  for (const std::string_view line : split(text, '\n')) print_error(line);
  return 1;
}

}  // namespace gangway::cli
