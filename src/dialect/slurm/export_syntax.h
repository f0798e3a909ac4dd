#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace gangway::slurm {

// Which value stands when "ALL,NAME=VALUE" names a variable that is already set. sbatch and srun differ.
enum class OnClash : std::uint8_t { Assigned, Inherited };

struct Exported {
  // NAME=VALUE entries, each ended by a zero byte.
  std::string environment;
  // A batch job starts from the user's login environment.
  bool needs_login = false;
};

// What --export passes on of `inherited`: ALL, NONE, NIL, or a list of NAME and NAME=VALUE, perhaps with ALL.
// Variables that begin with SLURM always pass.
Exported apply_export(std::string_view list, std::string inherited, OnClash on_clash);

}  // namespace gangway::slurm
