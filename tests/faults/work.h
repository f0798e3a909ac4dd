#pragma once

#include <string>
#include <string_view>

#include "base/environment_block.h"
#include "base/text.h"
#include "base/time.h"

namespace gangway::faults {

// What a script or a task does. It travels in the environment, and so through the store.
struct Work {
  Duration length{};
  std::uint32_t exit_code = 0;
  bool ignores_sigterm = false;

  [[nodiscard]] std::string environment() const {
    Variables variables;
    variables.set("LENGTH", length.count());
    variables.set("EXIT_CODE", exit_code);
    variables.set("IGNORES_SIGTERM", ignores_sigterm ? 1 : 0);
    return variables.block();
  }

  static Work in(std::string_view environment) {
    const auto read = [&](std::string_view name) {
      return parse_number<std::uint32_t>(find_variable(environment, name).value()).value();
    };
    return {Duration{read("LENGTH")}, read("EXIT_CODE"), read("IGNORES_SIGTERM") != 0};
  }
};

}  // namespace gangway::faults
