#include "controller/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

namespace gangway::controller {
namespace {

void log(spdlog::level::level_enum level, std::string_view line) {
  static spdlog::logger logger = [] {
    spdlog::logger made{"controller", std::make_shared<spdlog::sinks::stderr_sink_mt>()};
    made.set_pattern("%Y-%m-%dT%H:%M:%S.%e %l: %v");
    return made;
  }();
  logger.log(level, spdlog::string_view_t{line.data(), line.size()});
}

}  // namespace

void log_info(std::string_view line) { log(spdlog::level::info, line); }
void log_warning(std::string_view line) { log(spdlog::level::warn, line); }

}  // namespace gangway::controller
