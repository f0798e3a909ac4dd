#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/host_list.h"
#include "base/spoken.h"
#include "base/text.h"
#include "base/unit_syntax.h"
#include "base/utf8.h"
#include "cli/common/job_list.h"
#include "cli/common/options.h"
#include "cli/common/table.h"
#include "cli/common/terminal.h"
#include "cli/native/census.h"
#include "cli/native/commands.h"
#include "cli/native/full_screen.h"
#include "cli/native/job_choice.h"
#include "cli/native/job_words.h"
#include "dialect/slurm/job_values.h"
#include "os/clock.h"

namespace gangway::cli {
namespace {

using namespace std::chrono_literals;

struct Settings {
  JobFilter filter;
  Duration interval = 2s;
  bool once = false;
  bool help = false;
};

Result<> set_interval(Settings& settings, std::string_view text) {
  // A bare number is seconds, as for top and watch.
  const Result<Duration> length =
      parse_duration(parse_number<double>(text) ? std::string{text} + 's' : std::string{text});
  if (!length || *length < 100ms || *length > 24h) {
    return fail(Error{.place = "--interval",
                      .problem = fmt::format("'{:.80}' is not a time from 0.1s to 1d", text),
                      .fix = "write it like 5s"});
  }
  settings.interval = *length;
  return {};
}

constexpr auto kOptions = std::to_array<Option<Settings>>({
    {{"interval", 'd', "TIME", "the pause between updates; 2s by default"}, set_interval},
    {{"me", 0, "", "only your own jobs"}, choose<Settings, choose_caller>},
    {{"user", 'u', "USERS", "only these users' jobs"}, choose<Settings, choose_users>},
    {{"partition", 'p', "NAMES", "only jobs in these partitions"}, choose<Settings, choose_partitions>},
    {{"once", 0, "", "print it once, as happens without a terminal"}, set_flag<Settings, &Settings::once>},
    {{"help", 'h', "", "show this help"}, set_flag<Settings, &Settings::help>},
});

constexpr std::string_view kUsage = R"(Usage: gangway top [OPTION...]

Shows how full the cluster is, with its jobs, nodes or users, and keeps that up to date.
Tab or 1, 2 and 3 change the list, the arrow and page keys scroll, / searches, and q leaves.

)";

enum class List : std::uint8_t { Jobs, Nodes, Users };
constexpr std::array kListNames{"Jobs", "Nodes", "Users"};

struct Sight {
  wire::ClusterInfo info;
  std::vector<JobView> jobs;
};

Result<Sight> look(Client& client, const JobFilter& filter) {
  Result<wire::ClusterInfo> info = client.call(wire::DescribeCluster{});
  if (!info) return fail(info.error());
  Result<wire::JobPage> queue = fetch_jobs(client, wire::ListJobs{.filter = filter});
  if (!queue) return fail(queue.error());
  std::ranges::sort(queue->jobs, comes_first_in_queue);
  return Sight{std::move(*info), std::move(queue->jobs)};
}

std::string bar(std::int64_t allocated, std::int64_t out_of_service, std::int64_t total, std::size_t width) {
  const auto cells = [&](std::int64_t part) {
    if (part <= 0 || total <= 0) return std::size_t{0};
    const double exact = static_cast<double>(part) / static_cast<double>(total) * static_cast<double>(width);
    return std::clamp<std::size_t>(static_cast<std::size_t>(exact), 1, width);
  };
  const std::size_t used = cells(allocated);
  const std::size_t lost = std::min(cells(out_of_service), width - used);
  return '[' + std::string(used, '|') + std::string(width - used - lost, ' ') + std::string(lost, 'x') + ']';
}

std::vector<std::string> summary(const Sight& sight, std::size_t columns) {
  NodeCensus nodes;
  for (const NodeView& node : sight.info.cluster.nodes) nodes.add(node);
  JobCensus jobs;
  for (const JobView& view : sight.jobs) jobs.add(view.job);
  std::vector<std::string> states;
  states.reserve(nodes.by_state.size());
  for (const auto& [state, count] : nodes.by_state) states.push_back(fmt::format("{} {}", count, state));

  std::vector lines{fmt::format("{} at {}", sight.info.cluster.policy.cluster_name,
                                clock_text(sight.info.now, sight.info.now)),
                    fmt::format("Jobs    {} running, {} waiting", jobs.running, jobs.waiting),
                    "Nodes   " + (states.empty() ? "none" : join(states, ", "))};
  const auto add = [&](std::string_view name, const Gauge& gauge, std::string (*words)(std::int64_t)) {
    if (gauge.total == 0) return;
    const std::size_t width = std::clamp<std::size_t>(columns, 50, 90) - 40;
    lines.push_back(fmt::format(
        "{:8}{} {:3.0f}%  {} of {}", name, bar(gauge.allocated, gauge.out_of_service, gauge.total, width),
        100.0 * static_cast<double>(gauge.allocated) / static_cast<double>(gauge.total),
        words(gauge.allocated), words(gauge.total)));
  };
  add("CPUs", nodes.cpus, spoken_thousandths);
  add("Memory", nodes.memory,
      [](std::int64_t bytes) { return size_text({static_cast<std::uint64_t>(bytes)}); });
  add("GPUs", nodes.gpus, spoken_thousandths);
  return lines;
}

// The rows that a search finds and the screen has room for. Only those are put into words.
struct Viewport {
  std::string search;
  std::size_t first = 0;
  std::size_t height = SIZE_MAX;
  std::size_t found = 0;

  bool shows(std::initializer_list<std::string_view> texts) {
    const auto has_it = [sought = lower_case(search)](std::string_view text) {
      return lower_case(text).find(sought) != std::string::npos;
    };
    if (!search.empty() && std::ranges::none_of(texts, has_it)) return false;
    const std::size_t row = found++;
    return row >= first && row - first < height;
  }
};

// So that one long name does not push the other columns off the screen.
std::string shortened(const std::string& text) {
  constexpr std::size_t kWidest = 24;
  return cut_to_columns(text, kWidest).size() == text.size()
             ? text
             : std::string{cut_to_columns(text, kWidest - 1)} + '+';
}

Table job_table(const Sight& sight, Viewport& viewport) {
  Table table{{{"ID"},
               {"NAME"},
               {"USER"},
               {"STATE"},
               {"TIME", Align::Right},
               {"CPUS", Align::Right},
               {"GPUS", Align::Right},
               {"WHERE OR WHY"}}};
  const Instant now = sight.info.now;
  for (const JobView& view : sight.jobs) {
    const Job& job = view.job;
    const std::string label = job_label(job);
    if (!viewport.shows({label, job.name, job.user->name, state_name(job.state), job.terms->account}))
      continue;
    const bool waits = job.state == State::Pending;
    const Resources size = slurm::current_tres(job).resources;
    table.add_row({shortened(label), shortened(job.name), job.user->name, std::string{state_name(job.state)},
                   length_text(std::max(waits ? now - job.submitted : run_time(job, now), Duration{})),
                   std::to_string(size.cpus.whole()), std::to_string(size.devices_of(kGpu).whole()),
                   waits || view.reason == WaitReason::UserLookup
                       ? wait_text(view, now)
                       : fold_host_list(node_names(job.run->slots))});
  }
  return table;
}

Table node_table(const Sight& sight, Viewport& viewport) {
  Table table{{{"NAME"},
               {"STATE"},
               {"JOBS", Align::Right},
               {"CPUS"},
               {"MEMORY", Align::Right},
               {"GPUS", Align::Right},
               {"NOTE"}}};
  for (const NodeView& view : sight.info.cluster.nodes) {
    if (!viewport.shows({view.node.spec.name, node_state_name(view), view.node.reason})) continue;
    const Resources& all = view.node.spec.capacity;
    const Resources& used = view.allocated;
    table.add_row({view.node.spec.name, std::string{node_state_name(view)}, std::to_string(view.jobs),
                   fmt::format("{} {}/{}", bar(used.cpus.thousandths, 0, all.cpus.thousandths, 10),
                               used.cpus.whole(), all.cpus.whole()),
                   size_text(used.memory) + '/' + size_text(all.memory),
                   fmt::format("{}/{}", used.devices_of(kGpu).whole(), all.devices_of(kGpu).whole()),
                   view.node.reason});
  }
  return table;
}

Table user_table(const Sight& sight, Viewport& viewport) {
  std::map<std::string_view, JobCensus> by_name;
  for (const JobView& view : sight.jobs) by_name[view.job.user->name].add(view.job);
  std::vector<std::pair<std::string_view, JobCensus>> users{by_name.begin(), by_name.end()};
  std::ranges::stable_sort(users, std::greater{}, [](const auto& user) { return user.second.cpus; });
  Table table{{{"USER"},
               {"RUNNING", Align::Right},
               {"WAITING", Align::Right},
               {"CPUS", Align::Right},
               {"GPUS", Align::Right}}};
  for (const auto& [name, has] : users) {
    if (!viewport.shows({name})) continue;
    table.add_row({std::string{name}, std::to_string(has.running), std::to_string(has.waiting),
                   spoken_thousandths(has.cpus), spoken_thousandths(has.gpus)});
  }
  return table;
}

class Top {
 public:
  Top(Client& client, const Settings& settings, Sight sight)
      : client_{client}, settings_{settings}, sight_{std::move(sight)} {}

  void run() {
    for (Duration due = os::monotonic_now() + settings_.interval;;) {
      draw();
      for (const std::string& key : screen_.read_keys(std::max(due - os::monotonic_now(), Duration{}))) {
        if (key == FullScreen::kQuit || (key == "q" && !is_typing_)) return;
        press(key);
      }
      if (const Duration begun = os::monotonic_now(); begun >= due) {
        Result<Sight> next = look(client_, settings_.filter);
        trouble_ = next ? "" : next.error().text();
        if (next) sight_ = std::move(*next);
        // A long queue is asked for less often, so that watching it costs the controller little.
        const Duration ended = os::monotonic_now();
        due = ended + std::max(settings_.interval, next ? 10 * (ended - begun) : Duration{});
      }
    }
  }

 private:
  void press(const std::string& key) {
    std::size_t& first = viewport_.first;
    if (key == "escape") {
      viewport_.search.clear();
      is_typing_ = false;
    } else if (is_typing_) {
      type(key);
    } else if (key == "/") {
      is_typing_ = true;
    } else if (key == "\t" || key == "1" || key == "2" || key == "3") {
      list_ = static_cast<List>(key == "\t" ? (number(list_) + 1) % kListNames.size() : key[0] - '1');
      viewport_ = {};
    } else if (key == "down" || key == "j") {
      ++first;
    } else if (key == "up" || key == "k") {
      first -= std::min<std::size_t>(first, 1);
    } else if (key == "page down" || key == " ") {
      first += viewport_.height;
    } else if (key == "page up") {
      first -= std::min(first, viewport_.height);
    } else if (key == "home" || key == "g") {
      first = 0;
    } else if (key == "end" || key == "G") {
      first = viewport_.found;
    }
  }

  void type(const std::string& key) {
    std::string& search = viewport_.search;
    viewport_.first = 0;
    if (key == "\n") {
      is_typing_ = false;
    } else if (key == "\x7f" || key == "\b") {
      while (!search.empty() && continues_character(search.back())) search.pop_back();
      if (!search.empty()) search.pop_back();
    } else if (key.size() == 1 && static_cast<unsigned char>(key[0]) >= ' ') {
      search += key;
    }
  }

  Table table() {
    constexpr std::array kTables{job_table, node_table, user_table};
    viewport_.found = 0;
    Table rows = kTables.at(number(list_))(sight_, viewport_);
    const std::size_t last_start = viewport_.found - std::min(viewport_.found, viewport_.height);
    if (viewport_.first <= last_start) return rows;
    viewport_.first = last_start;
    return table();
  }

  [[nodiscard]] std::string footer() const {
    if (is_typing_) return "Search: " + viewport_.search + '_';
    if (!trouble_.empty()) return "Not up to date: " + trouble_;
    std::string text;
    for (std::size_t i = 0; i < kListNames.size(); ++i)
      text += i == number(list_) ? fmt::format("[{} {}]", i + 1, kListNames.at(i))
                                 : fmt::format(" {} {} ", i + 1, kListNames.at(i));
    const std::size_t last = std::min(viewport_.first + viewport_.height, viewport_.found);
    text += last == 0 ? "  none" : fmt::format("  {}-{} of {}", viewport_.first + 1, last, viewport_.found);
    if (!viewport_.search.empty()) text += fmt::format(" with '{}'", viewport_.search);
    return text + "  / search  q quit";
  }

  void draw() {
    const FullScreen::Size size = FullScreen::size();
    std::vector<FullScreen::Line> lines;
    for (std::string& text : summary(sight_, size.columns)) lines.push_back({std::move(text)});
    lines.emplace_back();
    const std::size_t heading = lines.size();
    viewport_.height = std::max(size.rows, heading + 3) - heading - 2;
    for (std::string& text : split_list(table().text(), '\n')) lines.push_back({std::move(text)});
    lines.at(heading).is_reversed = true;
    lines.resize(size.rows - 1);
    lines.push_back({footer(), true});
    FullScreen::show(lines, size.columns);
  }

  Client& client_;
  const Settings& settings_;
  Sight sight_;
  FullScreen screen_;
  List list_ = List::Jobs;
  Viewport viewport_;
  bool is_typing_ = false;
  std::string trouble_;
};

Result<> top(int argc, char** argv) {
  Settings settings;
  const auto words = read_options(argc, argv, kOptions, settings);
  if (!words) return fail(words.error());
  if (settings.help) {
    print(std::string{kUsage} + option_help(kOptions));
    return {};
  }
  if (!words->empty())
    return fail(Fault::Invalid, fmt::format("'{:.80}' is not an option", words->front()), "see --help");
  Client client;
  Result<Sight> sight = look(client, settings.filter);
  if (!sight) return fail(sight.error());
  if (settings.once || !FullScreen::is_possible()) {
    for (const std::string& line : summary(*sight, 80)) print_line(printable(line));
    Viewport whole;
    print('\n' + job_table(*sight, whole).text());
    return {};
  }
  // The keys must go on working while the controller is away.
  client.set_patience(1s);
  Top{client, settings, std::move(*sight)}.run();
  return {};
}

}  // namespace

int top_main(int argc, char** argv) { return exit_status("gangway top", top(argc, argv)); }

}  // namespace gangway::cli
