#include <algorithm>
#include <set>

#include "base/host_list.h"
#include "base/text.h"
#include "cli/native/census.h"
#include "cli/native/job_words.h"
#include "dashboard/answers.h"
#include "model/accounts_below.h"
#include "model/task_total.h"

namespace gangway::dashboard {
namespace {

Duration time_shown(const Job& job, Instant now) {
  return std::max(job.state == State::Pending ? now - job.submitted : run_time(job, now), Duration{});
}

class Selection {
 public:
  Selection(const Question& question, const Policy& policy)
      : words_{split_list(lower_case(parameter(question, "q")), ' ')},
        state_{parameter(question, "state")},
        user_{parameter(question, "user")},
        partition_{parameter(question, "partition")},
        node_{parameter(question, "node")},
        reason_{parameter(question, "reason")} {
    const std::string_view account = parameter(question, "account");
    if (!account.empty() && account != kRootAccount)
      accounts_ = with_accounts_below({std::string{account}}, policy.accounts);
  }

  [[nodiscard]] bool has(const Listed& listed) const {
    const Job& job = listed.view.job;
    const auto is_on = [&](std::string_view node) {
      return std::ranges::any_of(job.run->slots, [&](const Slot& slot) { return slot.machine() == node; });
    };
    const auto is_found = [&](const std::string& word) {
      return listed.words.find(word) != std::string::npos || is_on(word);
    };
    return has_state(listed.view) && (user_.empty() || job.user->name == user_) &&
           (accounts_.empty() || accounts_.contains(job.terms->account)) &&
           (partition_.empty() || contains(split(listed.partition, ','), partition_)) &&
           (node_.empty() || is_on(node_)) &&
           (reason_.empty() || reason_code(listed.view.reason) == reason_) &&
           std::ranges::all_of(words_, is_found);
  }

 private:
  [[nodiscard]] bool has_state(const JobView& view) const {
    const State state = view.job.state;
    if (state_ == "running") return holds_resources(state);
    // One that has its nodes is counted as running, and waits only for those who ask by its reason.
    if (state_ == "waiting")
      return state == State::Pending || (view.reason == WaitReason::UserLookup && !reason_.empty());
    if (state_ == "failed") return state != State::Completed && state != State::Cancelled;
    return true;
  }

  std::vector<std::string> words_;
  std::string_view state_;
  std::string_view user_;
  std::string_view partition_;
  std::string_view node_;
  std::string_view reason_;
  std::set<std::string, std::less<>> accounts_;
};

using Order = std::function<bool(const Listed*, const Listed*)>;

template <class Key>
Order by(Key key, bool is_descending) {
  return [key, is_descending](const Listed* a, const Listed* b) {
    if (is_descending) std::swap(a, b);
    return std::pair{key(*a), a->view.job.id} < std::pair{key(*b), b->view.job.id};
  };
}

// "name", or "-name" for the reverse.
Order order_named(std::string_view name, Instant now) {
  const bool down = name.starts_with('-');
  name.remove_prefix(down ? 1 : 0);
  using Text = std::string_view;
  if (name == "id") return by([](const Listed& one) { return submission_id(one.view.job); }, down);
  if (name == "name") return by([](const Listed& one) { return Text{one.view.job.name}; }, down);
  if (name == "user") return by([](const Listed& one) { return Text{one.view.job.user->name}; }, down);
  if (name == "account") return by([](const Listed& one) { return Text{one.view.job.terms->account}; }, down);
  if (name == "state") return by([](const Listed& one) { return one.view.job.state; }, down);
  if (name == "cpus") return by([](const Listed& one) { return one.size.cpus; }, down);
  if (name == "gpus") return by([](const Listed& one) { return one.size.devices_of(kGpu); }, down);
  if (name == "time") return by([now](const Listed& one) { return time_shown(one.view.job, now); }, down);
  if (name == "ended") return by([](const Listed& one) { return one.view.job.outcome->end; }, down);
  return [](const Listed* a, const Listed* b) { return cli::comes_first_in_queue(a->view, b->view); };
}

Result<Json> job_list(Source& source, const Result<const Listing*>& listing, const Question& question,
                      std::string_view usual_order) {
  if (!listing) return fail(listing.error());
  const auto info = source.cluster();
  if (!info) return fail(info.error());
  const Selection selection{question, (*info)->cluster.policy};
  const Instant now = (*listing)->now;
  std::vector<const Listed*> found;
  std::uint64_t tasks = 0;
  for (const Listed& listed : (*listing)->jobs) {
    if (!selection.has(listed)) continue;
    found.push_back(&listed);
    tasks += task_total(listed.view.job);
  }

  // Only the rows on the screen are put in order.
  const std::string_view sort = parameter(question, "sort");
  const Order order = order_named(sort.empty() ? usual_order : sort, now);
  const Slice slice = slice_of(question, found.size());
  const auto first = found.begin() + static_cast<std::ptrdiff_t>(slice.first);
  const auto end = found.begin() + static_cast<std::ptrdiff_t>(slice.end);
  std::nth_element(found.begin(), first, found.end(), std::cref(order));
  std::nth_element(first, end, found.end(), std::cref(order));
  std::sort(first, end, std::cref(order));
  Json rows = Json::array();
  for (auto row = first; row != end; ++row) rows.push(job_row(**row, now));
  return Json::object({{"total", found.size()}, {"tasks", tasks}, {"offset", slice.first}, {"rows", rows}});
}

}  // namespace

Slice slice_of(const Question& question, std::size_t total) {
  constexpr std::size_t kMostRows = 300;
  const auto given = [&](const char* name) { return parse_number<std::size_t>(parameter(question, name)); };
  const std::size_t first = std::min(given("offset").value_or(0), total);
  return {first, first + std::min({given("limit").value_or(kMostRows), kMostRows, total - first})};
}

Json job_row(const Listed& listed, Instant now) {
  const Job& job = listed.view.job;
  const bool is_range = job.array.is_set() && !job.array->is_task;
  return Json::object({
      {"label", listed.label},
      {"id", is_range ? std::to_string(number(job.array->array)) : listed.label},
      {"name", job.name},
      {"user", job.user->name},
      {"account", job.terms->account},
      {"partition", listed.partition},
      {"state", state_name(job.state)},
      {"cpus", units(listed.size.cpus.thousandths)},
      {"memory", listed.size.memory.count},
      {"gpus", units(listed.size.devices_of(kGpu).thousandths)},
      {"nodes", fold_host_list(node_names(job.run->slots))},
      {"time", milliseconds(time_shown(job, now))},
      {"limit", milliseconds(job.terms->time_limit)},
      {"ended", milliseconds(job.outcome->end)},
      {"note", job.state == State::Pending || listed.view.reason == WaitReason::UserLookup
                   ? cli::wait_text(listed.view, now)
                   : cli::ending_text(job)},
  });
}

Result<Json> queue(Source& source, const Question& question) {
  return job_list(source, source.queue(), question, "queue");
}

Result<Json> ended_jobs(Source& source, const Question& question) {
  return job_list(source, source.ended(), question, "-ended");
}

}  // namespace gangway::dashboard
