#include "cli/pbs/job_options.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"
#include "dialect/pbs/attributes.h"
#include "dialect/pbs/job_environment.h"
#include "dialect/pbs/request.h"
#include "dialect/pbs/staging.h"
#include "os/clock.h"
#include "os/files.h"

namespace gangway::pbs {
namespace {

using Text = std::string_view;

constexpr std::size_t kLongestName = 236;
constexpr int kLeastPriority = -1024;
constexpr int kMostPriority = 1023;

bool is_among(Text value, Text words) { return contains(split(words, ' '), value); }

bool is_made_of(Text value, Text letters) {
  return !value.empty() && value.find_first_not_of(letters) == Text::npos;
}

bool is_job_name(Text name) {
  const auto is_odd = [](unsigned char c) { return c <= ' ' || c == 0x7F || c == '/'; };
  return !name.empty() && name.size() <= kLongestName && std::ranges::none_of(name, is_odd);
}

bool is_priority(Text text) {
  const auto priority = parse_number<int>(text.substr(text.starts_with('+') ? 1 : 0));
  return priority && *priority >= kLeastPriority && *priority <= kMostPriority;
}

bool is_given(Text text) { return !text.empty(); }
bool is_array(Text text) { return parse_array(text).has_value(); }
bool is_file_list(Text text) { return parse_staged_files(text).has_value(); }

struct Rule {
  // A letter, or an attribute of -W.
  Text option;
  bool (*allows)(Text value);
  Text fix;
};
constexpr Text kArrayFix = "write at most 10000000 rising indices, as in 1-9, 1-9:2%4 or 3,8,20";
constexpr Text kFileListFix = "write LOCAL@HOST:PATH, with commas between several";
constexpr auto kRules = std::to_array<Rule>({
    {"a", [](Text text) { return parse_instant(text, os::now()).has_value(); },
     "write [[[[CC]YY]MM]DD]hhmm[.SS]"},
    {"e", is_given, "name a file or a directory"},
    {"J", is_array, kArrayFix},
    {"j", [](Text text) { return is_among(text, "oe eo n"); }, "write oe, eo or n"},
    {"k", [](Text text) { return text == "n" || is_made_of(text, "oed"); },
     "write n, or some of the letters o, e and d"},
    {"m", [](Text text) { return text == "n" || is_made_of(text, "abej"); },
     "write n, or some of the letters a, b, e and j"},
    {"N", is_job_name, "a name has up to 236 bytes, and no blanks or slashes"},
    {"o", is_given, "name a file or a directory"},
    {"p", is_priority, "write a number from -1024 to 1023"},
    {"R", [](Text text) { return is_made_of(text, "oe"); }, "write o, e or oe"},
    {"r", [](Text text) { return is_among(text, "y n"); }, "write y or n"},
    {"S", [](Text text) { return text.starts_with('/'); }, "give the shell's full path"},
    {"t", is_array, kArrayFix},
    {"block", [](Text text) { return parse_boolean(text).has_value(); }, "write block=true"},
    {"create_resv_from_job", [](Text text) { return parse_boolean(text).has_value(); },
     "write true or false"},
    {"max_run_subjobs", [](Text text) { return parse_number<std::uint32_t>(text).has_value(); },
     "write a whole number"},
    {"sandbox", [](Text text) { return is_among(lower_case(text), "private home"); },
     "write PRIVATE or HOME"},
    {"stagein", is_file_list, kFileListFix},
    {"stageout", is_file_list, kFileListFix},
    {"umask", [](Text text) { return text.size() <= 4 && is_made_of(text, "01234567"); },
     "write it in octal, as in 022"},
});

struct Kept {
  char letter;
  Text attribute;
};
constexpr auto kKept = std::to_array<Kept>({{'c', "Checkpoint"},
                                            {'j', kJoinKey},
                                            {'k', kKeepKey},
                                            {'m', "Mail_Points"},
                                            {'M', "Mail_Users"},
                                            {'p', "Priority"},
                                            {'P', "project"},
                                            {'R', kRemoveKey},
                                            {'S', kShellKey}});

bool is_directory(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

}  // namespace

Checked<> check_job_options(const Invocation& invocation) {
  for (const auto& [flag, value] : invocation.given) {
    if (flag->letter == 'l') {
      if (auto parsed = parse_resources(value); !parsed) return refuse(parsed.error());
    }
    const Text option = flag->letter != 0 ? Text{&flag->letter, 1} : flag->name;
    const auto* rule = std::ranges::find(kRules, option, &Rule::option);
    if (rule != kRules.end() && !rule->allows(value))
      return refuse_option(flag->letter != 0 ? flag->letter : 'W', value, rule->fix);
  }
  return {};
}

void add_resources(ResourceList& list, const Invocation& invocation, bool keeps_earlier) {
  for (const auto& [flag, text] : invocation.given) {
    if (flag->letter != 'l') continue;
    for (const auto& [name, value] : parse_resources(text).value_or(std::vector<DialectRecord::Entry>{})) {
      if (!keeps_earlier || !list.find(name)) list.set(name, value);
    }
  }
}

std::vector<std::string> idle_resources(const ResourceList& list) {
  std::set<std::string> idle;
  const auto note = [&](const ResourceList& resources) {
    for (const auto& [name, value] : resources.entries) {
      if (is_idle_resource(name, value)) idle.insert("-l " + name);
    }
  };
  note(list);
  if (const auto select = list.find("select")) {
    for (const Chunk& chunk : parse_select(*select).value_or(std::vector<Chunk>{})) note(chunk.resources);
  }
  return {idle.begin(), idle.end()};
}

Checked<Request> request_for(const ResourceList& list, Server& server) {
  const Checked<Layout> layout = layout_of(list);
  if (!layout) return refuse(layout.error());
  if (!names_site_resource(list, *layout)) return request_of(list, *layout, {});
  return server.info(true).and_then(
      [&](const wire::ClusterInfo* info) { return request_of(list, *layout, info->cluster); });
}

void loosen_to_fit(Request& request, Server& server) {
  const std::vector<std::vector<Group>> forms = looser_groups(request.groups);
  const auto fits = [&](const std::vector<Group>& groups) {
    JobSpec spec{.request = request};
    spec.request.groups = groups;
    return server.call(wire::Submit{.command = {.spec = std::move(spec), .dry_run = true}}).has_value();
  };
  if (forms.empty() || fits(request.groups)) return;
  if (const auto form = std::ranges::find_if(forms, fits); form != forms.end()) request.groups = *form;
}

void record_attributes(DialectRecord& record, const Invocation& invocation) {
  for (const Text name : {kStageInKey, kStageOutKey, kSandboxKey, kReserveKey}) {
    if (const auto value = invocation.find(name)) record.set(name, *value);
  }
  for (const auto& [letter, attribute] : kKept) {
    if (const auto value = invocation.find(letter))
      record.set(attribute, value->substr(letter == 'p' && value->starts_with('+') ? 1 : 0));
  }
}

Checked<std::string> typed_pattern(std::string_view typed, Stream stream, const FileNaming& naming,
                                   Server& server) {
  // Files are written where the job runs, so a host before the path says nothing.
  if (const std::size_t colon = typed.find(':'); colon < typed.find('/')) typed.remove_prefix(colon + 1);
  while (typed.starts_with("./")) typed.remove_prefix(2);
  const Result<std::string> here = os::current_directory();
  if (!here) return refuse(here.error());
  const std::string path = typed.empty() || typed == "." ? *here : os::absolute_path(typed, *here);
  if (!typed.ends_with('/') && !is_directory(path)) return file_pattern(path, naming);
  return server.name().map(
      [&](const std::string& name) { return directory_pattern(path, stream, naming, name); });
}

std::optional<std::int32_t> nice_of(const Invocation& invocation) {
  const auto typed = invocation.find('p');
  if (!typed) return std::nullopt;
  return std::max(0, -parse_number<std::int32_t>(*typed).value_or(0));
}

Checked<> check_user(const Invocation& invocation, Server& server) {
  const auto users = invocation.find('u');
  if (!users) return {};
  return server.info().and_then([&](const wire::ClusterInfo* info) -> Checked<> {
    const auto is_caller = [&](const std::string& user) {
      return user.substr(0, user.find('@')) == info->caller.name;
    };
    if (std::ranges::all_of(split_list(*users), is_caller)) return {};
    return refuse(Status::Denied, "Bad UID for job execution",
                  fmt::format("-u {:.80}: a job runs as whoever submits it; use sudo -u", *users));
  });
}

Checked<Depend> depend_of(const Invocation& invocation, Server& server) {
  const auto typed = invocation.find("depend");
  if (!typed) return Depend{};
  return server.name().and_then([&](const std::string& name) { return parse_depend(*typed, name); });
}

Checked<> add_followers(const Depend& depend, JobId job, Server& server) {
  for (const Dependency& follower : depend.followers) {
    const JobName target{{follower.target, follower.index ? IndexSet{*follower.index} : IndexSet{}},
                         follower.index.has_value()};
    JobChanges changes{.dependencies = Dependencies{.terms = {{.kind = follower.kind, .target = job}}},
                       .adds_dependencies = true};
    if (auto added = server.control(target, action::Update{std::move(changes)}); !added) return added;
  }
  return {};
}

std::optional<Holds> parse_holds(std::string_view letters) {
  if (letters != "n" && !is_made_of(letters, "uos")) return std::nullopt;
  return Holds{.by_user = contains(letters, 'u'),
               .by_operator = contains(letters, 'o'),
               .by_system = contains(letters, 's')};
}

}  // namespace gangway::pbs
