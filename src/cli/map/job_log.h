#pragma once

// --joblog: a line for each task that has ended, in the columns that GNU Parallel's users' scripts read.

#include <string>
#include <string_view>

#include "cli/map/record.h"

namespace gangway::cli::map {

class JobLog {
 public:
  // `name` is as typed: "+FILE" appends, and "-" is standard output.
  Result<> open(std::string_view name, bool appends);
  [[nodiscard]] bool is_open() const { return static_cast<bool>(file_); }
  void add(const TaskResult& result, std::string_view command);
  Result<> flush();

 private:
  std::string path_;
  os::Descriptor file_;
  std::string unwritten_;
};

// For --resume: puts what the log says of each task in the record. A log that does not exist says nothing.
Result<> copy_job_log(std::string_view name, Record& record);

}  // namespace gangway::cli::map
