#pragma once

// Two hidden subcommands of `gangway`, which a task runs as its user on the way into its container.

#include <string_view>

namespace gangway::container {

// `run-in-container OPTION=VALUE... -- COMMAND...`, with the options of a program's record, and `runtime` and
// `script`. It makes the image ready, and becomes the runtime.
inline constexpr std::string_view kLaunchCommand = "run-in-container";
int launch_main(int argc, char** argv);

// `enter-container ARGUMENT...`, which the runtime starts inside: `gangway` is static, so it runs in any
// image. It sets the task's environment, whose values a runtime would mangle, and becomes the command.
inline constexpr std::string_view kEnterCommand = "enter-container";
int enter_main(int argc, char** argv);

}  // namespace gangway::container
