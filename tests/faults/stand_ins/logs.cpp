#include "faults/stand_ins/logs.h"

#include <spdlog/details/null_mutex.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/spdlog.h>

#include "controller/log.h"
#include "faults/world.h"

namespace gangway::faults {
namespace {

class TraceSink final : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
  void sink_it_(const spdlog::details::log_msg& line) override { world().trace("log: {}", line.payload); }
  void flush_() override {}
};

}  // namespace

void send_agents_log_to_trace(bool traces) {
  spdlog::set_default_logger(std::make_shared<spdlog::logger>("agent", std::make_shared<TraceSink>()));
  spdlog::set_level(traces ? spdlog::level::info : spdlog::level::off);
}

}  // namespace gangway::faults

namespace gangway::controller {

void log_info(std::string_view line) { faults::world().trace("log: {}", line); }
void log_warning(std::string_view line) { log_info(line); }

}  // namespace gangway::controller
