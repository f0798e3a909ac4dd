#include "store/outcomes.h"

#include <algorithm>
#include <limits>

#include "base/index_set_edits.h"

namespace gangway::store {
namespace {

// `indices` is empty for a job that is named by its own number and not as part of an array.
using Visit = std::function<void(const Summary& record, const IndexSet& indices)>;

Result<> each_in_array(Reader& reader, const JobRef& ref, const Visit& visit) {
  const bool whole = ref.indices.empty();
  std::vector<JobId> ranges;
  auto listed = reader.each_member(ref.id, whole ? 0 : ref.indices.front(),
                                   whole ? std::numeric_limits<IndexSet::Index>::max() : ref.indices.back(),
                                   [&](const Summary& member) {
                                     if (!member.task) {
                                       ranges.push_back(member.id);
                                     } else if (whole || ref.indices.contains(*member.task)) {
                                       visit(member, IndexSet{*member.task});
                                     }
                                   });
  if (!listed) return listed;

  for (const JobId id : ranges) {
    const auto found = reader.job(id);
    if (!found) return fail(found.error());
    const std::optional<Job>& range = *found;
    if (!range) continue;
    const IndexSet named = whole ? range->array->indices : range->array->indices & ref.indices;
    if (!named.empty()) visit(summary_of(*range), named);
  }
  return {};
}

Result<> each_named(Reader& reader, const JobRef& ref, const Visit& visit) {
  bool is_array = false;
  auto listed = each_in_array(reader, ref, [&](const Summary& member, const IndexSet& indices) {
    is_array = true;
    visit(member, indices);
  });
  if (!listed || is_array || !ref.indices.empty()) return listed;

  const auto found = reader.job(ref.id);
  if (!found) return fail(found.error());
  if (const std::optional<Job>& job = *found) visit(summary_of(*job), {});
  return {};
}

bool has_failed(State state) { return has_ended(state) && state != State::Completed; }

}  // namespace

Result<std::vector<Fate>> fates_of(Reader& reader, const std::vector<JobId>& ids) {
  std::vector<Fate> fates;
  for (const JobId id : ids) {
    Fate fate{.succeeded = true};
    const auto listed = each_named(reader, {.id = id}, [&](const Summary& record, const IndexSet& indices) {
      fate.id = id;
      fate.succeeded = fate.succeeded && record.state == State::Completed;
      fate.started = std::max(fate.started, record.started);
      add_to(fate.indices, indices);
      if (has_failed(record.state)) add_to(fate.failed, indices);
    });
    if (!listed) return fail(listed.error());
    if (fate.id != JobId{}) fates.push_back(std::move(fate));
  }
  return fates;
}

Result<std::optional<wire::Ending>> ending_of(Reader& reader, const JobRef& ref) {
  const auto badness = [](const Summary& record) {
    return std::pair{has_failed(record.state), record.exit_code};
  };
  wire::Ending ending;
  Summary worst;
  const auto listed = each_named(reader, ref, [&](const Summary& record, const IndexSet& indices) {
    if (ending.total == 0 || badness(record) > badness(worst)) worst = record;
    const std::uint64_t tasks = std::max<std::uint64_t>(indices.size(), 1);
    ending.total += tasks;
    if (has_failed(record.state)) ending.failed += tasks;
  });
  if (!listed) return fail(listed.error());

  auto found = reader.job(worst.id);
  if (!found) return fail(found.error());
  std::optional<Job>& job = *found;
  if (!job) return std::nullopt;
  ending.worst = narrowed_to({ref}, std::move(*job));
  return ending;
}

Result<std::vector<JobId>> ids_named(Reader& reader, const std::vector<JobRef>& refs) {
  std::vector<JobId> ids;
  for (const JobRef& ref : refs) {
    const auto listed = each_named(
        reader, ref, [&](const Summary& record, const IndexSet& /*indices*/) { ids.push_back(record.id); });
    if (!listed) return fail(listed.error());
  }
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  return ids;
}

}  // namespace gangway::store
