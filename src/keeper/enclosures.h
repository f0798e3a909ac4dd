#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "keeper/job_cgroups.h"
#include "keeper/processes.h"
#include "keeper/scratch_space.h"

namespace gangway::keeper {

// What a job's steps share on this node.
struct Enclosure {
  // Null where there are none.
  std::unique_ptr<JobCgroup> cgroup;
  Bytes memory_limit;
  // Empty until a step wants one.
  std::string tmp_dir;
  // Those that run, and those of them that are not the script.
  std::uint32_t steps = 0;
  std::uint32_t task_steps = 0;
  std::uint64_t steps_ever = 0;
  // It goes with its last step.
  bool is_closing = false;
  // Kills for want of memory that a step has reported.
  std::uint64_t kills_reported = 0;
  // From the first login until the job has ended and its logins are gone.
  std::optional<Mark> login_mark;
};

class Enclosures {
 public:
  // First clears away what an earlier keeper with this spool left, processes included.
  Enclosures(const std::string& spool, const std::string& spool_id);

  // Null if the launch asks for none, or is given a refusal here. It sets the launch's TMPDIR.
  Enclosure* enter(wire::KeeperLaunch& launch);
  // For a step that entered, once its processes are gone.
  void leave(const StepKey& key);
  void close(const CloseJob& job);
  // Whether the job has nothing left to do here once this step, which has entered, is over.
  [[nodiscard]] bool ends_with(const StepKey& key) const;

  // It gets a login mark, and stays until `leave_as_login`, which also closes it.
  Result<Enclosure*> enter_as_login(const wire::OpenJob& job);
  void leave_as_login(const CloseJob& job);

  [[nodiscard]] bool empty() const { return jobs_.empty(); }
  // Those that wait for `close`.
  [[nodiscard]] std::vector<CloseJob> open_jobs() const;
  [[nodiscard]] const wire::Unenforced& unenforced() const { return cgroups_->unenforced(); }
  ScratchSpace& scratch() { return scratch_; }

 private:
  using Jobs = std::map<CloseJob, Enclosure>;

  void note(const std::string& path) const;
  Result<Enclosure*> find_or_make(const CloseJob& job, const wire::EnclosureOrder& order);
  Result<> make_tmp_dir(Enclosure& enclosure, const CloseJob& job, const wire::EnclosureOrder& order,
                        const wire::Credentials& user);
  void give_tmp_dir(Enclosure& enclosure, wire::KeeperLaunch& launch);
  void remove_if_done(Jobs::iterator job);

  // Lists what lies outside the spool, for the next keeper: this one's name, then a path on each line.
  std::string ledger_;
  ScratchSpace scratch_;
  std::unique_ptr<JobCgroups> cgroups_;
  Jobs jobs_;
};

}  // namespace gangway::keeper
