#include <fmt/core.h>
#include <grp.h>
#include <unistd.h>

#include <cstdio>
#include <limits>

#include "base/text.h"
#include "cli/common/options.h"
#include "cli/common/terminal.h"
#include "cli/slurm/commands.h"
#include "cli/slurm/scontrol_commands.h"
#include "cli/slurm/slurm_errors.h"
#include "model/member_clusters.h"
#include "os/host_name.h"

namespace gangway::cli {
namespace {

using scontrol::find_keyword;
using scontrol::Keyword;
using scontrol::Session;
using scontrol::Words;

constexpr std::size_t kAny = std::numeric_limits<std::size_t>::max();

void print_help(Session& session, Words words);

void print_version(Session& /*session*/, Words /*words*/) { print_line(slurm_version_line()); }

void ping(Session& session, Words /*words*/) {
  // Health checks call this, and should not wait out a restart.
  Client client;
  client.set_patience(std::chrono::seconds{2});
  const auto info = client.call(wire::DescribeCluster{.with_nodes = false});
  print_line(fmt::format("Slurmctld(primary) at {} is {}", info ? info->controller_host : os::host_name(),
                         info ? "UP" : "DOWN"));
  if (info) return;
  session.failed = true;
  advise("scontrol", info.error().text());
}

void reconfigure(Session& session, Words /*words*/) {
  if (const auto done = session.client.call(wire::Reload{}); !done) {
    session.complain("slurm_reconfigure error", done.error());
  }
}

void use_cluster(Session& session, std::string_view name) {
  const auto info = session.describe_cluster("scontrol: error", false);
  if (!info) return;
  const auto chosen = chosen_clusters(parse_cluster_list(name), cluster_names(info->cluster.policy));
  if (chosen) return;
  session.refuse(fmt::format("No cluster '{}' known by database.", name));
  advise("scontrol", chosen.error().text());
}

// No partition is hidden, so there is nothing for `all` and `hide` to change.
void do_nothing(Session& /*session*/, Words /*words*/) {}

struct Verb {
  Keyword keyword;
  std::size_t least_words = 0;
  std::size_t most_words = 0;
  void (*run)(Session&, Words) = nullptr;
  // Empty leaves it out of the help.
  std::string_view synopsis;
  std::string_view help;
};

constexpr auto kVerbs = std::to_array<Verb>({
    {{"show", 3},
     1,
     kAny,
     scontrol::show,
     "show ENTITY [ID]",
     "job, step, node, partition, config, hostnames, hostlist, hostlistsorted"},
    {{"update", 1}, 0, kAny, scontrol::update, "update KEY=VALUE...", "change JobId=JOBS or NodeName=NODES"},
    {{"reboot_nodes", 3},
     1,
     4,
     scontrol::reboot,
     "reboot [ASAP] NODES",
     "drain them, run roll.command, and return them"},
    {{"cancel_reboot", 3}, 1, 1, scontrol::cancel_reboot, "cancel_reboot NODES", "unless it has begun"},
    {{"hold", 4}, 1, kAny, scontrol::hold, "hold JOBS", "keep jobs from starting; name=NAME also names them"},
    {{"uhold", 1},
     1,
     kAny,
     scontrol::hold_as_user,
     "uhold JOBS",
     "the same, but their owner may release them"},
    {{"holdu", 5}, 1, kAny, scontrol::hold_as_user},
    {{"release", 3}, 1, kAny, scontrol::release, "release JOBS", "let held jobs start"},
    {{"requeue", 3},
     1,
     kAny,
     scontrol::requeue,
     "requeue [incomplete] JOBS",
     "stop batch jobs and run them again"},
    {{"requeuehold", 8}, 1, kAny, scontrol::requeue_and_hold, "requeuehold JOBS", "the same, and hold them"},
    {{"suspend", 2}, 1, kAny, scontrol::suspend, "suspend JOBS", "stop their processes and their clocks"},
    {{"resume", 3}, 1, kAny, scontrol::resume, "resume JOBS", "let suspended jobs go on"},
    {{"top", 3}, 1, kAny, scontrol::move_to_top, "top JOBS", "put them ahead of their owner's other jobs"},
    {{"wait_job", 2}, 1, 1, scontrol::wait_for_job, "wait_job JOB", "wait until the job has its nodes"},
    {{"write", 5}, 1, 3, scontrol::write, "write batch_script JOB [FILE]", "save its script; - prints it"},
    {{"completing", 2},
     0,
     0,
     scontrol::list_completing,
     "completing",
     "list jobs whose processes are ending"},
    {{"listpids", 1},
     0,
     2,
     scontrol::list_pids,
     "listpids [JOB[.STEP] [NODE]]",
     "list their processes on this machine"},
    {{"listjobs", 5},
     0,
     1,
     scontrol::list_local_jobs,
     "listjobs [NODE]",
     "list jobs with processes on this machine"},
    {{"liststeps", 5}, 0, 1, scontrol::list_local_steps, "liststeps [NODE]", "the same for steps"},
    {{"pidinfo", 3},
     1,
     1,
     scontrol::describe_pid,
     "pidinfo PID",
     "name a process's job, and when it must end"},
    {{"create", 2}, 0, kAny, scontrol::create, "create reservation KEY=VALUE...", "reserve nodes for a time"},
    {{"delete", 3},
     0,
     kAny,
     scontrol::remove,
     "delete KEY=NAME",
     "remove a ReservationName, or a NodeName that is gone"},
    {{"ping", 3}, 0, 0, ping, "ping", "say whether the controller answers"},
    {{"reconfigure", 3}, 0, 0, reconfigure, "reconfigure", "read gangway.yaml again"},
    {{"version", 4}, 0, 0, print_version, "version", "print the version"},
    {{"help", 2}, 0, 0, print_help},
    {{"cluster", 3},
     0,
     1,
     [](Session& s, Words words) { use_cluster(s, words.empty() ? "all" : words.front()); }},
    {{"details", 1}, 0, 0, [](Session& s, Words) { s.details = true; }},
    {{"oneliner", 1}, 0, 0, [](Session& s, Words) { s.one_line = true; }},
    {{"quiet", 4}, 0, 0, [](Session& s, Words) { s.quiet = true; }},
    {{"verbose", 4}, 0, 0, [](Session&, Words) { set_verbose(true); }},
    {{"all", 2}, 0, 0, do_nothing},
    {{"hide", 2}, 0, 0, do_nothing},
    {{"exit", 2}, 0, 0, [](Session& s, Words) { s.finished = true; }},
    {{"quit", 4}, 0, 0, [](Session& s, Words) { s.finished = true; }},
});

struct MissingVerb {
  Keyword keyword;
  std::string_view instead;
};

constexpr auto kMissingVerbs = std::to_array<MissingVerb>({
    {{"abort", 5}, "stop the cluster with 'gangway down'"},
    {{"shutdown", 8}, "stop the cluster with 'gangway down'"},
    {{"errnumstr", 2}},
    {{"fsdampeningfactor", 3}},
    {{"getaddrs", 8}},
    {{"notify", 1}, "send the job a signal with 'scancel --signal'"},
    {{"power", 2}},
    {{"schedloglevel", 3}},
    {{"setdebugflags", 2}},
    {{"takeover", 8}},
    {{"token", 3}},
});

void run(Session& session, Words line) {
  const std::string& typed = line.front();
  const Words words = line.subspan(1);
  if (const Verb* verb = find_keyword(kVerbs, typed)) {
    if (session.json && verb->run != scontrol::show && verb->run != print_help)
      return session.refuse("only 'show job' and 'show node' print JSON; leave out the option");
    if (words.size() >= verb->least_words && words.size() <= verb->most_words)
      return verb->run(session, words);
    return session.complain(fmt::format("too {} arguments for keyword:{}",
                                        words.size() < verb->least_words ? "few" : "many", typed));
  }
  if (const MissingVerb* missing = find_keyword(kMissingVerbs, typed)) {
    const Error error{.problem = fmt::format("Gangway does not support '{}'", typed),
                      .fix = std::string{missing->instead}};
    return session.refuse(error.text());
  }
  session.failed = true;
  print_error("invalid keyword: " + typed);
}

// Quotes keep blanks in a word, and are dropped as a shell would drop them.
std::vector<std::string> split_words(std::string_view line) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (const char c : line) {
    const bool separates = quote == 0 && (c == ' ' || c == '\t');
    if (!separates && !in_word) words.emplace_back();
    in_word = !separates;
    if (quote == 0 && (c == '"' || c == '\'')) {
      quote = c;
    } else if (c == quote) {
      quote = 0;
    } else if (in_word) {
      words.back() += c;
    }
  }
  return words;
}

std::optional<std::string> read_line() {
  std::string line;
  int c = 0;
  while ((c = std::getchar()) != EOF && c != '\n') line += static_cast<char>(c);
  if (c == EOF && line.empty()) return std::nullopt;
  return std::string{trim(line)};
}

void run_from_input(Session& session) {
  const bool typed_at_terminal = ::isatty(STDIN_FILENO) == 1;
  std::vector<std::string> words;
  while (!session.finished) {
    print("scontrol: ");
    flush_output();
    const std::optional<std::string> line = read_line();
    // Slurm echoes what it reads from a pipe.
    if (!line || !typed_at_terminal) print_line(printable(line.value_or("")));
    if (!line) return;
    if (line->empty()) continue;
    if (*line != "!!") words = split_words(*line);
    if (!words.empty()) run(session, words);
  }
}

struct Settings {
  Session session;
  // The command that an option stands for.
  void (*instead)(Session&, Words) = nullptr;
  std::optional<std::string> cluster;
  std::optional<std::string> user;
};

template <bool Session::* Flag>
Result<> switch_on(Settings& settings, std::string_view /*value*/) {
  settings.session.*Flag = true;
  return {};
}

template <void (*Run)(Session&, Words)>
Result<> run_instead(Settings& settings, std::string_view /*value*/) {
  settings.instead = Run;
  return {};
}

// For what is always so here: one cluster, and no hidden partitions or future nodes.
Result<> already_so(Settings& /*settings*/, std::string_view /*value*/) { return {}; }

// The controller takes the caller's identity from the kernel, so only root can be someone else.
void become(Session& session, const std::string& name) {
  const auto found = Client{}.call(wire::FindUsers{.users = {name}});
  if (!found) return session.complain("scontrol: error", found.error());
  const User& user = found->users.front();
  if (!user.uid) return session.refuse(fmt::format("--uid=\"{}\" invalid", name));
  if (*user.uid == ::geteuid()) return;
  if (::setgroups(0, nullptr) != 0 || !user.gid || ::setgid(*user.gid) != 0 || ::setuid(*user.uid) != 0)
    session.refuse("--uid only permitted by root user");
}

constexpr auto kOptions = std::to_array<Option<Settings>>({
    {{"details", 'd', "", "also show the CPUs and devices held on each node"}, switch_on<&Session::details>},
    {{"oneliner", 'o', "", "print each record on one line"}, switch_on<&Session::one_line>},
    {{"quiet", 'Q', "", "print no error messages"}, switch_on<&Session::quiet>},
    {{"verbose", 'v', "", "explain errors even when standard error is not a terminal"},
     [](Settings&, std::string_view) -> Result<> {
       set_verbose(true);
       return {};
     }},
    {{"clusters", 'M', "NAME", "fail unless there is such a cluster"},
     [](Settings& settings, std::string_view name) -> Result<> {
       settings.cluster = name;
       return {};
     }},
    {{"uid", 'u', "USER", "act with this user's rights; for root"},
     [](Settings& settings, std::string_view name) -> Result<> {
       settings.user = name;
       return {};
     }},
    {{"json", 0, "[PARSER]", "show jobs or nodes as JSON"}, switch_on<&Session::json>},
    {{"yaml", 0, "[PARSER]", "the same, which is also YAML"}, switch_on<&Session::json>},
    {{"all", 'a'}, already_so},
    {{"hide"}, already_so},
    {{"future", 'F'}, already_so},
    {{"local"}, already_so},
    {{"federation"}, already_so},
    {{"sibling"}, already_so},
    {{"help", 'h', "", "print this help"}, run_instead<print_help>},
    {{"usage"}, run_instead<print_help>},
    {{"version", 'V', "", "print the version"}, run_instead<print_version>},
});

void print_help(Session& /*session*/, Words /*words*/) {
  print(
      "Usage: scontrol [OPTION...] [COMMAND]\n\n"
      "Shows and changes jobs and nodes. With no command, it reads commands from standard input.\n"
      "Commands and keys may be shortened, in either case. JOBS is a list such as 12,13_4,14_[1-5].\n\n"
      "Commands:\n");
  for (const Verb& verb : kVerbs) {
    if (!verb.synopsis.empty()) print_line(fmt::format("  {:<30}{}", verb.synopsis, verb.help));
  }
  print("\nOptions:\n" + option_help(kOptions));
}

}  // namespace

int scontrol_main(int argc, char** argv) {
  Settings settings;
  Session& session = settings.session;
  const auto words = read_options(argc, argv, kOptions, settings);
  if (!words) {
    print_error(words.error().problem.empty() ? "Try \"scontrol --help\" for more information"
                                              : "scontrol: error: " + words.error().text());
    return 1;
  }
  if (settings.user) become(session, *settings.user);
  if (settings.cluster) use_cluster(session, *settings.cluster);
  if (session.failed) return 1;

  if (settings.instead != nullptr) {
    settings.instead(session, {});
  } else if (words->empty()) {
    run_from_input(session);
  } else {
    run(session, *words);
  }
  return flush_output() && !session.failed ? 0 : 1;
}

}  // namespace gangway::cli
