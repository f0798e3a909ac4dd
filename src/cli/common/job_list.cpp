#include "cli/common/job_list.h"

#include <iterator>

namespace gangway::cli {
namespace {

template <class T>
void move_to_end(std::vector<T>& from, std::vector<T>& to) {
  if (to.empty()) return to.swap(from);
  to.insert(to.end(), std::make_move_iterator(from.begin()), std::make_move_iterator(from.end()));
}

}  // namespace

std::vector<std::string> split_job_list(std::string_view list) {
  constexpr std::string_view kSeparators = ", \t\r\n";
  std::vector<std::string> parts(1);
  bool in_brackets = false;
  for (const char c : list) {
    if (c == '[' || c == ']') in_brackets = c == '[';
    if (in_brackets || kSeparators.find(c) == std::string_view::npos) {
      parts.back() += c;
    } else if (!parts.back().empty()) {
      parts.emplace_back();
    }
  }
  if (parts.back().empty()) parts.pop_back();
  return parts;
}

JobRef ref_to_record(const Job& job) { return {.id = submission_id(job), .indices = job.array->indices}; }

Result<wire::JobPage> fetch_jobs(Client& client, wire::Call listing) {
  wire::JobPage all;
  const Result<> listed = client.each_page(std::move(listing), [&](wire::JobPage& page) {
    all.now = page.now;
    all.cluster_name = std::move(page.cluster_name);
    move_to_end(page.jobs, all.jobs);
    move_to_end(page.steps, all.steps);
    move_to_end(page.unknown, all.unknown);
  });
  if (!listed) return fail(listed.error());
  return all;
}

}  // namespace gangway::cli
