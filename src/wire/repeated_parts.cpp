#include "wire/repeated_parts.h"

namespace gangway::wire {
namespace {

template <class Visit>
void each_part(Job& job, const Job& before, const Visit& visit) {
  visit(job.user, before.user);
  visit(job.request, before.request);
  visit(job.terms, before.terms);
  visit(job.program, before.program);
  visit(job.rules, before.rules);
}

}  // namespace

void drop_repeated_parts(JobPage& page) {
  for (std::size_t count = page.jobs.size(); count > 1; --count) {
    each_part(page.jobs[count - 1].job, page.jobs[count - 2].job,
              []<class Part>(Shared<Part>& part, const Shared<Part>& before) {
                if (part.shares_with(before)) {
                  part = Shared<Part>{};
                } else if (!part.is_set()) {
                  part = Part{};
                }
              });
  }
}

void restore_repeated_parts(JobPage& page) {
  for (std::size_t place = 1; place < page.jobs.size(); ++place) {
    each_part(page.jobs[place].job, page.jobs[place - 1].job, [](auto& part, const auto& before) {
      if (!part.is_set()) part = before;
    });
  }
}

}  // namespace gangway::wire
