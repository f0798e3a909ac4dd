#include <fmt/core.h>

#include <array>

#include "base/host_list.h"
#include "base/text.h"
#include "cli/common/options.h"
#include "cli/common/terminal.h"
#include "cli/native/commands.h"
#include "cli/native/event_feed.h"
#include "cli/native/job_choice.h"
#include "cli/native/job_words.h"
#include "cli/native/json_values.h"

namespace gangway::cli {
namespace {

struct Settings {
  JobFilter filter;
  std::optional<wire::EventCursor> cursor;
  bool no_follow = false;
  bool json = false;
  bool help = false;
};

constexpr auto kOptions = std::to_array<Option<Settings>>({
    {{"cursor", 0, "CURSOR", "begin after the event that has this cursor (default: now)"},
     [](Settings& settings, std::string_view text) -> Result<> {
       const Result<wire::EventCursor> cursor = parse_cursor(text);
       if (!cursor) return fail(at("--cursor", cursor.error()));
       settings.cursor = *cursor;
       return {};
     }},
    {{"no-follow", 0, "", "stop at the present, and print its cursor"},
     set_flag<Settings, &Settings::no_follow>},
    {{"me", 0, "", "only your own jobs"}, choose<Settings, choose_caller>},
    {{"user", 'u', "USERS", "only these users' jobs"}, choose<Settings, choose_users>},
    {{"name", 0, "NAME", "only jobs with this name"}, choose<Settings, choose_name>},
    {{"state", 0, "STATES", "only jobs that reach these states, such as failed"},
     choose<Settings, choose_states>},
    {{"partition", 'p', "NAMES", "only jobs in these partitions"}, choose<Settings, choose_partitions>},
    {{"json", 0, "", "print a line of JSON for each event, with its cursor"},
     set_flag<Settings, &Settings::json>},
    {{"help", 'h', "", "show this help"}, set_flag<Settings, &Settings::help>},
});

constexpr std::string_view kUsage = R"(Usage: gangway events [OPTION...] [JOB...]

Prints a line for each change to a job, a node or the accounts, once it is stored, until
it is interrupted. It goes on across restarts of the controller.

)";

std::string change_text(const wire::Happening& event) {
  if (const auto* job = std::get_if<Job>(&event.what)) {
    const std::string more = job->state == State::Running
                                 ? " on " + fold_host_list(node_names(job->run->slots))
                             : job->state == State::Pending ? (job->holds.any() ? ", held" : "")
                             : ending_text(*job).empty()    ? ""
                                                            : ", " + ending_text(*job);
    return fmt::format("job {} ({}) of {}: {}{}", job_label(*job), job->name, job->user->name,
                       state_name(job->state), more);
  }
  const auto* node = std::get_if<wire::NodeChange>(&event.what);
  if (node == nullptr) return "accounts, priority classes or reservations have changed";
  const char* state = node->removed   ? "removed"
                      : node->down    ? "down"
                      : node->drained ? "drained"
                                      : "in service";
  return fmt::format("node {}: {}{}{}", node->name, state, node->reason.empty() ? "" : ", ", node->reason);
}

void show(const FeedItem& item, const Settings& settings) {
  if (item.kind == FeedItem::Kind::Position && settings.no_follow) return;
  if (settings.json) return print_line(printable(item.json().text()));
  if (item.kind == FeedItem::Kind::Position) return;
  const std::string time = time_json(item.event.cursor.at).text();
  print_line(without_controls(fmt::format("{} {}", split(time, '"').at(time == "null" ? 0 : 1),
                                          item.kind == FeedItem::Kind::Gap
                                              ? "changes since then are no longer kept; the jobs that they "
                                                "may have touched follow, as they are now"
                                              : change_text(item.event))));
}

Result<> events(int argc, char** argv) {
  Settings settings;
  const auto refs = read_options(argc, argv, kOptions, settings).and_then(parse_job_refs);
  if (!refs) return fail(refs.error());
  if (settings.help) {
    print(std::string{kUsage} + option_help(kOptions));
    return {};
  }
  JobFilter& filter = settings.filter;
  filter.jobs = *refs;
  const bool has_filter = !filter.jobs.empty() || !filter.users.empty() || !filter.names.empty() ||
                          !filter.states.empty() || !filter.partitions.empty();
  Client client;
  EventFeed feed{client, settings.cursor, has_filter ? std::optional{filter} : std::nullopt};
  for (bool goes_on = true; goes_on;) {
    const Result<bool> moved =
        feed.read(!settings.no_follow, [&](const FeedItem& item) { show(item, settings); });
    if (!moved) return fail(moved.error());
    if (!flush_output()) return fail(Fault::System, "cannot write to standard output");
    if (!settings.no_follow) client.set_patience(kUnlimited);
    goes_on = *moved || !settings.no_follow;
  }
  print_line(settings.json ? FeedItem{FeedItem::Kind::Position, {feed.cursor()}}.json().text()
                           : "cursor " + cursor_text(feed.cursor()));
  return {};
}

}  // namespace

int events_main(int argc, char** argv) { return exit_status("gangway events", events(argc, argv)); }

}  // namespace gangway::cli
