#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/result.h"
#include "os/descriptor.h"
#include "wire/keeper_messages.h"

namespace gangway::keeper {

// Jobs' temporary directories. They lie in one of the keeper's own, where no user can put anything in their
// way, and child processes remove them, so that the keeper never waits for that. Making and removing even an
// empty one can wait for the disk, so those are kept for their users' next jobs.
class ScratchSpace {
 public:
  // `on_made` is told of each directory of the keeper's own.
  explicit ScratchSpace(std::function<void(const std::string& path)> on_made);
  // Removes all, waiting only a little for that.
  ~ScratchSpace();
  ScratchSpace(const ScratchSpace&) = delete;
  ScratchSpace& operator=(const ScratchSpace&) = delete;

  // Returns its path, which is somewhere under `place`. `tag` is EnclosureOrder::tmp_tag.
  Result<std::string> make(const std::string& place, const std::string& tag, const std::string& name,
                           const wire::Credentials& user);
  // The path is free at once.
  void discard(const std::string& path);
  // What an earlier keeper's `on_made` was told.
  void discard_left_over(const std::string& path);

  [[nodiscard]] bool is_remover(pid_t pid) const { return removers_.contains(pid); }
  void child_ended(pid_t pid);

 private:
  struct Spare {
    uid_t owner = 0;
    std::string name;
  };
  struct Home {
    std::string path;
    os::Descriptor directory;
    // The longest unused comes first.
    std::vector<Spare> spares;
  };
  struct Doomed {
    // AT_FDCWD with a whole path.
    int parent = 0;
    std::string name;
  };

  Result<Home*> home_in(const std::string& place, const std::string& tag);
  bool reuse_spare(Home& home, const std::string& name, uid_t user);
  void remove_later(int parent, std::string name);
  void start_remover();

  std::function<void(const std::string&)> on_made_;
  // By their places.
  std::map<std::string, Home> homes_;
  std::uint64_t discarded_ = 0;
  std::vector<Doomed> doomed_;
  std::set<pid_t> removers_;
};

}  // namespace gangway::keeper
