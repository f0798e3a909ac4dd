#include "dialect/pbs/syntax.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>

#include "base/environment_block.h"
#include "base/text.h"

namespace gangway::pbs {
namespace {

// Each type is "after" or "before", and one of these.
struct Ending {
  std::string_view word;
  DependencyKind kind;
};
constexpr auto kEndings = std::to_array<Ending>({
    {"", DependencyKind::Started},
    {"ok", DependencyKind::Succeeded},
    {"notok", DependencyKind::Failed},
    {"any", DependencyKind::Ended},
});
constexpr std::string_view kAfter = "after";
constexpr std::string_view kBefore = "before";
constexpr std::string_view kRunOne = "runone";

bool is_directive(std::string_view line, std::string_view prefix) {
  return line.starts_with(prefix) &&
         (line.size() == prefix.size() || contains(std::string_view{" \t-"}, line[prefix.size()]));
}

tl::unexpected<Refusal> refuse_depend(std::string_view part, std::string_view fix) {
  return refuse_option('W', fmt::format("depend={}", part), fix);
}

Checked<> add_terms(Depend& depend, std::string_view part, std::string_view cluster) {
  const std::vector<std::string_view> words = split(part, ':');
  std::string_view type = words.front();
  if (type == "on") {
    depend.own.awaited = parse_number<std::uint32_t>(words.back()).value_or(0);
    if (words.size() == 2 && depend.own.awaited > 0) return {};
    return refuse_depend(part, "write on:COUNT");
  }
  // Torque has types of their own for arrays.
  if (constexpr std::string_view kArray = "array"; type.ends_with(kArray)) type.remove_suffix(kArray.size());
  if (type == "afterstart") type = kAfter;
  const bool is_before = type.starts_with(kBefore);
  const auto* ending =
      is_before || type.starts_with(kAfter)
          ? std::ranges::find(kEndings, type.substr((is_before ? kBefore : kAfter).size()), &Ending::word)
          : kEndings.end();
  const bool is_rivalry = words.front() == kRunOne;
  if ((ending == kEndings.end() && !is_rivalry) || words.size() < 2)
    return refuse_depend(part,
                         "write TYPE:ID[:ID...], with a type such as after, afterok, afternotok or afterany");
  for (const std::string_view word : std::span{words}.subspan(1)) {
    const std::optional<JobName> name = parse_job_name(word);
    if (!name || name->ref.indices.size() > 1)
      return refuse_depend(part, fmt::format("'{:.80}' is not one job's id", word));
    if (!names_server(name->server, cluster))
      return refuse(Status::UnknownJob, fmt::format("Unknown Job Id {}", word),
                    fmt::format("this server is {}", cluster));
    if (is_rivalry) {
      depend.own.rivals.push_back(name->ref.id);
      continue;
    }
    Dependency term{.kind = ending->kind, .target = name->ref.id};
    if (!name->ref.indices.empty()) term.index = name->ref.indices.front();
    (is_before ? depend.followers : depend.own.terms).push_back(term);
  }
  return {};
}

}  // namespace

Checked<Directives> read_directives(std::string_view script, std::string_view prefix) {
  Directives found;
  if (prefix.empty() || script.find(prefix) == std::string_view::npos) return found;
  const std::vector<std::string_view> lines = split(script, '\n');
  bool after_command = false;
  for (std::size_t index = 0; index < lines.size() && found.passed_over == 0; ++index) {
    const std::string_view line = trim(lines[index]);
    const std::size_t number = index + 1;
    if (!is_directive(line, prefix)) {
      after_command =
          after_command || !(line.empty() || line.starts_with('#') || (index == 0 && line.starts_with(':')));
    } else if (after_command) {
      found.passed_over = number;
    } else {
      std::string text{line.substr(prefix.size())};
      while (text.ends_with('\\') && index + 1 < lines.size() &&
             !is_directive(trim(lines[index + 1]), prefix)) {
        text.pop_back();
        text += lines[++index];
      }
      const Result<> added =
          append_words(found.lines.emplace_back(), text, number, slurm::Comments::AtStartOfWord);
      if (!added) return refuse(Status::Failed, "directive error:" + text, added.error().text());
    }
  }
  return found;
}

std::optional<ArrayRange> parse_array(std::string_view text) {
  const std::size_t mark = std::min(text.find('%'), text.size());
  Result<IndexSet> indices = IndexSet::parse(text.substr(0, mark));
  const auto throttle = mark == text.size() ? 0 : parse_number<std::uint32_t>(text.substr(mark + 1));
  if (!indices || !throttle) return std::nullopt;
  return ArrayRange{std::move(*indices), *throttle};
}

std::string indices_text(const IndexSet& indices) {
  const IndexSet::Index step = indices.uniform_step().value_or(1);
  return step > 1 ? fmt::format("{}-{}:{}", indices.front(), indices.back(), step) : indices.to_string();
}

Checked<Depend> parse_depend(std::string_view text, std::string_view cluster) {
  Depend depend{.own = {.targets_must_run = true}};
  for (const std::string& part : split_list(text)) {
    if (auto added = add_terms(depend, part, cluster); !added) return refuse(added.error());
  }
  return depend;
}

std::string depend_text(const Dependencies& dependencies, std::string_view server) {
  std::vector<std::string> parts;
  for (const Ending& ending : kEndings) {
    std::string ids;
    for (const Dependency& term : dependencies.terms) {
      const DependencyKind kind =
          term.kind == DependencyKind::SameIndexSucceeded ? DependencyKind::Succeeded : term.kind;
      if (kind != ending.kind || term.status == DependencyStatus::Met) continue;
      const JobName name{{term.target, term.index ? IndexSet{*term.index} : IndexSet{}},
                         term.target_is_array};
      ids += fmt::format(":{}@{}", to_string(name, server), server);
    }
    if (!ids.empty()) parts.push_back(fmt::format("{}{}{}", kAfter, ending.word, ids));
  }
  if (!dependencies.rivals.empty()) parts.emplace_back(kRunOne);
  for (const JobId rival : dependencies.rivals)
    parts.back() += fmt::format(":{0}.{1}@{1}", number(rival), server);
  if (dependencies.awaited > 0) parts.push_back(fmt::format("on:{}", dependencies.awaited));
  return join(parts, ",");
}

Checked<std::string> parse_variables(std::string_view list, std::string_view inherited) {
  const auto refuse_list = [](std::string advice) {
    return refuse(Status::Failed, "cannot send environment with the job", std::move(advice));
  };
  const auto parts = parse_assignments(list);
  if (!parts) return refuse_list(fmt::format("-v '{:.200}': a quote is left open", list));
  Variables variables;
  for (const Assignment& part : *parts) {
    const auto value =
        part.value ? std::optional<std::string_view>{*part.value} : find_variable(inherited, part.name);
    if (part.name.empty()) return refuse_list(fmt::format("-v '{:.200}': a value has no name", list));
    if (!value) {
      return refuse_list(
          fmt::format("-v names {:.200}, which is not set; export it, or if it is part of a value "
                      "with a comma, write -v \"NAME='a,b'\"",
                      part.name));
    }
    variables.set(part.name, *value);
  }
  return variables.block();
}

}  // namespace gangway::pbs
