#include "cli/host/commands.h"

#include <array>

#include "cli/host/try_hook.h"

namespace gangway::cli {

std::span<const Command> host_commands() {
  static constexpr std::array kCommands{
      Command{"init", init_main},   Command{"join", join_main},        Command{"doctor", doctor_main},
      Command{"kube", kube_main},   Command{"start", start_host_main}, Command{"pod", pod_main},
      Command{"store", store_main}, Command{"try-hook", try_hook_main}};
  return kCommands;
}

}  // namespace gangway::cli
