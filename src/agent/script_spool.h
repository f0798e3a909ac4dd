#pragma once

#include <cstdint>
#include <ctime>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "base/result.h"
#include "wire/keeper_messages.h"

namespace gangway::agent {

// The files from which batch scripts run. One user's jobs with the same script share a file, so an array's
// tasks cost the file system nothing. Only that user can read it.
class ScriptSpool {
 public:
  explicit ScriptSpool(std::string directory);

  // Starts afresh from what the keeper is running, and removes every other file.
  void adopt(const std::vector<wire::KeptStep>& running);
  // Returns the file's path. `digest` names the text. A PBS job also has a list of `nodes`.
  Result<std::string> hold(const wire::Credentials& user, const std::string& digest, std::string_view text,
                           const std::string& nodes);
  static std::string node_file_beside(const std::string& path);
  void release(const std::string& path);

  // Removes the files that no job holds.
  void sweep();
  [[nodiscard]] std::size_t unheld() const { return unheld_; }

 private:
  struct Written {
    std::string path;
    // The file's change time, by which a job's edit to its own script shows.
    timespec changed{};
    timespec nodes_changed{};
  };

  Result<Written> write(const wire::Credentials& user, std::string_view text, const std::string& nodes);

  std::string directory_;
  std::uint64_t next_number_;
  // By path.
  std::map<std::string, std::size_t> holders_;
  std::size_t unheld_ = 0;
  // By uid, digest and nodes.
  std::map<std::tuple<std::uint32_t, std::string, std::string>, Written> written_;
};

}  // namespace gangway::agent
