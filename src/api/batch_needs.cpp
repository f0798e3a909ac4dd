#include "api/batch_needs.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <queue>
#include <unordered_map>

#include "api/route.h"
#include "model/policy_syntax.h"

namespace gangway::api {
namespace {

using Kind = Value::Kind;
using Refs = std::unordered_map<std::string_view, std::size_t>;

Result<Dependency> need_in(const Value& need, const Refs& refs) {
  constexpr std::array kKinds{DependencyKind::Succeeded, DependencyKind::Failed, DependencyKind::Ended,
                              DependencyKind::Started, DependencyKind::SameIndexSucceeded};
  const Value* ref = need.kind == Kind::Object ? need.find("ref") : &need;
  for (const Value& part : need.parts) {
    if (part.key != "ref" && part.key != "when") return unknown_field(part.key, {{"ref"}, {"when"}});
  }
  const Value* when = need.find("when");
  const auto kind = parse_choice(when != nullptr ? when->text : "completed", "a condition",
                                 {"completed", "failed", "ended", "started", "same_index_completed"});
  if (!kind) return fail(kind.error());
  const auto found = ref != nullptr ? refs.find(ref->text) : refs.end();
  if (found == refs.end()) {
    return fail(Fault::BadDependency,
                fmt::format("no job here has the ref '{:.80}'", ref != nullptr ? ref->text : ""),
                R"(for a job that was submitted earlier, use "after")");
  }
  return Dependency{.kind = kKinds.at(*kind), .target = JobId{found->second}};
}

}  // namespace

std::string place_of_job(std::size_t place) { return fmt::format("jobs[{}]", place); }

Result<Graph> graph_of(const std::vector<Value>& jobs) {
  Refs refs;
  for (std::size_t place = 0; place < jobs.size(); ++place) {
    const Value* ref = jobs[place].find("ref");
    if (ref != nullptr &&
        (ref->kind != Kind::Text || ref->text.empty() || !refs.emplace(ref->text, place).second))
      return fail_at(
          place_of_job(place),
          {.place = "ref", .problem = fmt::format("'{:.80}' is empty, or another job's too", ref->text)});
  }
  Graph graph(jobs.size());
  for (std::size_t place = 0; place < jobs.size(); ++place) {
    const Value* needs = jobs[place].find("needs");
    if (needs == nullptr) continue;
    if (needs->kind != Kind::List)
      return fail_at(place_of_job(place), {.place = "needs", .problem = "it is not a list"});
    for (const Value& need : needs->parts) {
      const Result<Dependency> term = need_in(need, refs);
      if (!term) return fail_at(place_of_job(place) + ": needs", term.error());
      graph[place].push_back(*term);
    }
  }
  return graph;
}

Result<std::vector<std::size_t>> order_of(const Graph& graph) {
  std::vector<std::size_t> unmet(graph.size());
  std::vector<std::vector<std::size_t>> dependents(graph.size());
  std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> ready;
  for (std::size_t place = 0; place < graph.size(); ++place) {
    unmet[place] = graph[place].size();
    for (const Dependency& term : graph[place]) dependents[number(term.target)].push_back(place);
    if (unmet[place] == 0) ready.push(place);
  }
  std::vector<std::size_t> order;
  while (!ready.empty()) {
    order.push_back(ready.top());
    ready.pop();
    for (const std::size_t dependent : dependents[order.back()]) {
      if (--unmet[dependent] == 0) ready.push(dependent);
    }
  }
  if (order.size() == graph.size()) return order;
  // Unmet needs lead into a circle, so the first job that they reach twice is on one.
  std::size_t place = std::ranges::max_element(unmet) - unmet.begin();
  for (std::vector<bool> seen(graph.size()); !seen[place];) {
    seen[place] = true;
    place = number(std::ranges::find_if(graph[place], [&](const Dependency& term) {
                     return unmet[number(term.target)] > 0;
                   })->target);
  }
  return fail(Error{Fault::CircularDependency, place_of_job(place),
                    "through its needs it would wait for itself", "drop one need of the circle"});
}

}  // namespace gangway::api
