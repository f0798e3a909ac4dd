#include "controller/pages.h"

#include "controller/callers.h"
#include "wire/repeated_parts.h"

namespace gangway::controller {
namespace {

// A socket's buffer takes this much at once, so the client decodes one page while the next is made.
constexpr std::size_t kPageBytes = std::size_t{128} << 10U;
// More would make both sides take fresh memory from the system for every page.
constexpr std::size_t kMostJobsPerPage = 128;
constexpr std::size_t kRecordBytes = 256;
constexpr std::size_t kSlotBytes = 64;

// Sizes are rough, but count all that a user can make large. To encode each record twice would cost more.
std::size_t size_of(const std::vector<std::string>& words) {
  std::size_t bytes = 0;
  for (const std::string& word : words) bytes += word.size() + 2;
  return bytes;
}

std::size_t size_of(const Program& program) {
  std::size_t bytes = size_of(program.arguments);
  for (const std::string* text :
       {&program.command, &program.work_dir, &program.input, &program.output, &program.error,
        &program.submit_dir, &program.submit_host, &program.submit_line, &program.comment}) {
    bytes += text->size();
  }
  for (const DialectRecord::Entry& entry : program.record.entries)
    bytes += entry.key.size() + entry.value.size() + 6;
  return bytes;
}

std::size_t size_of(const Group& group) {
  return kSlotBytes + group.constraint.size() + group.preference.size() + size_of(group.required_nodes) +
         size_of(group.excluded_nodes);
}

std::size_t size_of(const Request& request) {
  std::size_t bytes = size_of(request.partitions) + request.account.size() + request.priority_class.size() +
                      request.reservation.size();
  for (const Group& group : request.groups) bytes += size_of(group);
  return bytes;
}

std::size_t size_of(const Job& job, const Job* before) {
  std::size_t bytes = kRecordBytes + job.name.size() + (kSlotBytes * job.run->slots.size()) +
                      (sizeof(IndexSet::Run) * job.array->indices.runs().size()) +
                      (sizeof(Dependency) * job.dependencies->terms.size()) + job.outcome->detail.size();
  if (before == nullptr || !job.program.shares_with(before->program)) bytes += size_of(*job.program);
  if (before == nullptr || !job.request.shares_with(before->request)) bytes += size_of(*job.request);
  return bytes;
}

std::size_t size_of(const Step& step) {
  const StepSpec& spec = *step.spec;
  return kRecordBytes + (kSlotBytes * step.slots.size()) + spec.name.size() + size_of(spec.shape) +
         size_of(spec.node_of_rank) + size_of(spec.program) + step.outcome.detail.size();
}

}  // namespace

std::size_t rough_size(const Job& job) { return size_of(job, nullptr); }

void PageWriter::add(JobView view, std::vector<Step> steps) {
  if (page_.jobs.size() == kMostJobsPerPage) end_page(true);
  const std::size_t job_bytes = size_of(view.job, page_.jobs.empty() ? nullptr : &page_.jobs.back().job);
  std::size_t all_bytes = job_bytes;
  for (const Step& step : steps) all_bytes += size_of(step);
  if (all_bytes > kPageBytes && !page_.jobs.empty()) end_page(true);
  bytes_ += all_bytes;

  for (Step& step : steps) {
    page_bytes_ += size_of(step);
    page_.steps.push_back(std::move(step));
    if (page_.jobs.empty() && page_bytes_ > kPageBytes) end_page(true);
  }
  page_bytes_ += job_bytes;
  if (page_.jobs.size() == 1) page_.jobs.reserve(kMostJobsPerPage);
  page_.jobs.push_back(std::move(view));
}

bool PageWriter::is_full() const { return bytes_ >= kPageBytes; }

void PageWriter::end_page(bool more) {
  wire::drop_repeated_parts(page_);
  frames_ += answer_frame(std::exchange(page_, {.now = page_.now, .cluster_name = page_.cluster_name}), more);
  page_bytes_ = 0;
}

std::string PageWriter::frames_with_more() && {
  end_page(true);
  return std::move(frames_);
}

std::string PageWriter::last_frames(std::vector<JobId> unknown) && {
  page_.unknown = std::move(unknown);
  end_page(false);
  return std::move(frames_);
}

}  // namespace gangway::controller
