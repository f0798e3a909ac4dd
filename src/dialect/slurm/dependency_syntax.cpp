#include "dialect/slurm/dependency_syntax.h"

#include <fmt/core.h>

#include <array>
#include <set>
#include <tuple>

#include "base/text.h"

namespace gangway::slurm {
namespace {

struct NamedKind {
  std::string_view name;
  DependencyKind kind;
};

constexpr auto kKinds = std::to_array<NamedKind>({
    {"after", DependencyKind::Started},
    {"afterany", DependencyKind::Ended},
    // With no burst buffers, nothing is left to stage out once a job has ended.
    {"afterburstbuffer", DependencyKind::Ended},
    {"afterok", DependencyKind::Succeeded},
    {"afternotok", DependencyKind::Failed},
    {"aftercorr", DependencyKind::SameIndexSucceeded},
});

// ID[_INDEX|_*][+MINUTES], then perhaps the "(unfulfilled)" that listings add and scripts paste back.
std::optional<Dependency> parse_target(DependencyKind kind, std::string_view text) {
  text = trim(text);
  if (text.ends_with(')')) text = text.substr(0, text.find('('));
  const auto job_and_delay = split(text, '+');
  const auto id_and_index = split(job_and_delay.front(), '_');
  const auto id = parse_number<std::uint64_t>(id_and_index.front());
  const auto delay = job_and_delay.size() == 1 ? 0 : parse_number<std::uint32_t>(job_and_delay[1]);
  if (!id || *id == 0 || !delay || job_and_delay.size() > 2 || id_and_index.size() > 2) return std::nullopt;
  Dependency term{.kind = kind, .target = JobId{*id}, .delay = std::chrono::minutes{*delay}};
  if (id_and_index.size() == 2 && id_and_index[1] != "*") {
    term.index = parse_number<IndexSet::Index>(id_and_index[1]);
    if (!term.index) return std::nullopt;
  }
  return term;
}

bool append_terms(std::vector<Dependency>& terms, std::string_view clause) {
  const auto words = split(clause, ':');
  if (words.size() == 1) {
    const auto term = equal_ignoring_case(clause.substr(0, clause.find('(')), "singleton")
                          ? Dependency{.kind = DependencyKind::Singleton}
                          : parse_target(DependencyKind::Ended, clause);
    if (term) terms.push_back(*term);
    return term.has_value();
  }
  for (const auto& [name, kind] : kKinds) {
    if (!equal_ignoring_case(words.front(), name)) continue;
    for (std::size_t i = 1; i < words.size(); ++i) {
      const auto term = parse_target(kind, words[i]);
      if (!term) return false;
      terms.push_back(*term);
    }
    return true;
  }
  return false;
}

void drop_repeats(std::vector<Dependency>& terms) {
  std::set<std::tuple<DependencyKind, JobId, std::optional<IndexSet::Index>, Duration>> seen;
  std::erase_if(terms, [&](const Dependency& term) {
    return !seen.emplace(term.kind, term.target, term.index, term.delay).second;
  });
}

}  // namespace

Result<Dependencies> parse_dependencies(std::string_view text) {
  Dependencies dependencies{.any_is_enough = contains(text, '?')};
  if (text.empty() || text == "0") return dependencies;
  if (dependencies.any_is_enough && contains(text, ',')) {
    return fail(Fault::BadDependency, fmt::format("'{:.200}' joins dependencies with both ',' and '?'", text),
                "use ',' if all must be met, or '?' if one is enough");
  }
  // An empty clause is refused, since it is most often a variable that was meant to hold a job's id.
  for (const std::string_view clause : split(text, dependencies.any_is_enough ? '?' : ',')) {
    if (append_terms(dependencies.terms, clause)) continue;
    return fail(Fault::BadDependency, fmt::format("'{:.200}' is not a dependency", clause),
                "write singleton, or after, afterany, afterok, afternotok or aftercorr with job ids, such as "
                "afterok:12:13");
  }
  drop_repeats(dependencies.terms);
  return dependencies;
}

}  // namespace gangway::slurm
