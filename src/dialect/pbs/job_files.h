#pragma once

// Where a job's output goes. Program::output and Program::error get Slurm's patterns, so the nodes and every
// other command find the files as they do an sbatch job's.

#include <string>
#include <string_view>

#include "dialect/slurm/file_pattern.h"
#include "model/job.h"

namespace gangway::pbs {

using slurm::Stream;

// Its keys in Program::record, which keep the pattern of a stream that -j has joined to the other.
std::string_view path_key(Stream stream);
inline constexpr std::string_view kJoinKey = "Join_Path";
inline constexpr std::string_view kKeepKey = "Keep_Files";

struct FileNaming {
  std::string_view job_name;
  bool is_array = false;
  // Submitted with -t, whose files end in "-INDEX".
  bool is_torque_array = false;
};

// NAME.o12 in the directory.
std::string default_pattern(std::string_view directory, Stream stream, const FileNaming& naming);
// 12.server.OU in the directory.
std::string directory_pattern(std::string_view directory, Stream stream, const FileNaming& naming,
                              std::string_view server);
// For an absolute path, in which ^array_index^ stands for the index.
std::string file_pattern(std::string_view path, const FileNaming& naming);

// For a subjob, with its index in place of ^array_index^.
std::string with_index(const std::string& path, const Job& job);

// A hidden file beside the stream's own, which has the output until the job ends. Empty for a stream that is
// always written in place.
std::string spool_file(const Job& job, Stream stream);

// Sets `output` and `error` from the record.
void route_streams(Program& program);
// As qstat shows it. For an array as a whole, `job` must not be a task.
std::string path_text(const Job& job, Stream stream);

}  // namespace gangway::pbs
