#pragma once

#include <sys/types.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "base/time.h"
#include "os/descriptor.h"

namespace gangway::hook {

// One run of the site's program, which takes lines and gives lines.
class Process {
 public:
  // Takes each line of its standard error.
  using Log = std::function<void(std::string_view)>;

  static Result<std::unique_ptr<Process>> start(const std::string& program, const std::string& environment,
                                                Log log);
  ~Process() { end(); }

  void send(std::string_view bytes) { unsent_ += bytes; }
  // Writes and reads what it can. Returns when there is news, when `wake` can be read, or after `patience`.
  void exchange(int wake, Duration patience);
  std::optional<std::string> next_line();
  // It has closed its output, or printed more than any answer has.
  [[nodiscard]] bool is_finished() const { return !output_; }
  // Closes its input, and soon after kills all that is left of it. "exit code 3: its last words".
  std::string end();

 private:
  Process() = default;

  void write();
  void read_errors();

  pid_t pid_ = 0;
  os::Descriptor input_;
  os::Descriptor output_;
  os::Descriptor errors_;
  Log log_;
  std::string unsent_;
  std::string printed_;
  std::string complained_;
  std::string last_words_;
};

}  // namespace gangway::hook
