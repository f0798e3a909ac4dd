#include "keeper/enclosures.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "base/base_name.h"
#include "base/environment_block.h"
#include "base/text.h"
#include "keeper/fnv.h"
#include "os/files.h"

namespace gangway::keeper {
namespace {

// A copy of a cluster's directory has its spool's id, and a container may have its path.
std::string name_for(const std::string& spool, const std::string& spool_id) {
  return fmt::format("gangway-{}-{:016x}", base_name(spool), fnv(spool + spool_id, 0));
}

std::string tmp_dir_name(const CloseJob& key) {
  return key.attempt == 0 ? std::to_string(number(key.job))
                          : fmt::format("{}.{}", number(key.job), key.attempt);
}

}  // namespace

Enclosures::Enclosures(const std::string& spool, const std::string& spool_id)
    : ledger_{spool + "/enclosures"}, scratch_{[this](const std::string& path) { note(path); }} {
  const std::string name = name_for(spool, spool_id);
  std::vector<std::string> left = split_list(os::read_file(ledger_).value_or(""), '\n');
  if (!left.empty() && left.front() != name) left.clear();
  std::vector<Cgroup> tops;
  for (const std::string& path : left) {
    if (path.ends_with('/' + name)) tops.emplace_back(path);
  }
  clear_cgroups(tops);

  ::unlink(ledger_.c_str());
  note(name);
  cgroups_ = JobCgroups::open(name);
  for (const Cgroup& top : cgroups_->tops()) note(top.path());
  for (const std::string& path : left) {
    if (base_name(path).starts_with(wire::kScratchPrefix)) scratch_.discard_left_over(path);
  }
}

// With no sync: cgroups do not outlive a power cut.
void Enclosures::note(const std::string& path) const {
  const os::Descriptor file{::open(ledger_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600)};
  os::write_all(file.get(), path + '\n');
}

Result<Enclosure*> Enclosures::find_or_make(const CloseJob& job, const wire::EnclosureOrder& order) {
  if (const auto found = jobs_.find(job); found != jobs_.end()) return &found->second;
  if (!order.bounds) return &jobs_[job];
  return cgroups_->take(*order.bounds).map([&](std::unique_ptr<JobCgroup> cgroup) {
    return &(jobs_[job] = {.cgroup = std::move(cgroup), .memory_limit = order.bounds->memory});
  });
}

Enclosure* Enclosures::enter(wire::KeeperLaunch& launch) {
  if (!launch.enclosure || !launch.refusal.empty()) return nullptr;
  const wire::EnclosureOrder& order = *launch.enclosure;
  const Result<Enclosure*> found = find_or_make({launch.key.job, launch.key.attempt}, order);
  if (!found) {
    launch.refusal = found.error().text();
    return nullptr;
  }
  Enclosure& enclosure = **found;
  if (!order.tmp_place.empty()) give_tmp_dir(enclosure, launch);
  enclosure.is_closing = enclosure.is_closing || order.ends_with_steps;
  ++enclosure.steps;
  if (launch.key.step != kBatchStep) ++enclosure.task_steps;
  ++enclosure.steps_ever;
  return &enclosure;
}

Result<Enclosure*> Enclosures::enter_as_login(const wire::OpenJob& job) {
  return find_or_make(job.key, job.enclosure).map([&](Enclosure* enclosure) {
    if (!enclosure->login_mark) enclosure->login_mark = new_mark();
    // Without one, the login has the system's.
    if (!job.enclosure.tmp_place.empty())
      std::ignore = make_tmp_dir(*enclosure, job.key, job.enclosure, job.user);
    return enclosure;
  });
}

void Enclosures::leave_as_login(const CloseJob& job) {
  Enclosure& enclosure = jobs_.at(job);
  enclosure.login_mark.reset();
  // The look tells whether the cgroup is fit for another job.
  if (enclosure.cgroup) enclosure.cgroup->memory();
  close(job);
}

Result<> Enclosures::make_tmp_dir(Enclosure& enclosure, const CloseJob& job,
                                  const wire::EnclosureOrder& order, const wire::Credentials& user) {
  if (!enclosure.tmp_dir.empty()) return {};
  return scratch_.make(order.tmp_place, order.tmp_tag, tmp_dir_name(job), user).map([&](std::string path) {
    enclosure.tmp_dir = std::move(path);
  });
}

void Enclosures::give_tmp_dir(Enclosure& enclosure, wire::KeeperLaunch& launch) {
  if (const Result<> made =
          make_tmp_dir(enclosure, {launch.key.job, launch.key.attempt}, *launch.enclosure, launch.user);
      !made) {
    launch.tasks.front().greeting +=
        fmt::format("{}{}; setting TMPDIR to /tmp\n", launch.error_prefix, made.error().text());
  }
  Variables own;
  own.set("TMPDIR", enclosure.tmp_dir.empty() ? "/tmp" : enclosure.tmp_dir + launch.enclosure->tmp_suffix);
  launch.environment = own.over(launch.environment);
}

void Enclosures::leave(const StepKey& key) {
  const auto job = jobs_.find({key.job, key.attempt});
  --job->second.steps;
  if (key.step != kBatchStep) --job->second.task_steps;
  remove_if_done(job);
}

void Enclosures::close(const CloseJob& job) {
  const auto open = jobs_.find(job);
  if (open == jobs_.end()) return;
  open->second.is_closing = true;
  remove_if_done(open);
}

bool Enclosures::ends_with(const StepKey& key) const {
  const Enclosure& enclosure = jobs_.at({key.job, key.attempt});
  return enclosure.is_closing && enclosure.steps == 1;
}

void Enclosures::remove_if_done(Jobs::iterator job) {
  const Enclosure& enclosure = job->second;
  if (!enclosure.is_closing || enclosure.steps != 0 || enclosure.login_mark) return;
  if (!enclosure.tmp_dir.empty()) scratch_.discard(enclosure.tmp_dir);
  jobs_.erase(job);
}

std::vector<CloseJob> Enclosures::open_jobs() const {
  std::vector<CloseJob> open;
  for (const auto& [job, enclosure] : jobs_) {
    if (!enclosure.is_closing) open.push_back(job);
  }
  return open;
}

}  // namespace gangway::keeper
