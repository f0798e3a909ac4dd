#include "cli/map/printer.h"

#include <fmt/core.h>

#include <algorithm>

namespace gangway::cli::map {
namespace {

constexpr std::size_t kLongestHeldLine = std::size_t{64} << 10U;

Filling filling_of(const TaskResult& result) { return {result.values, result.ended.task, result.ended.slot}; }

}  // namespace

Printer::Printer(const Settings& settings, const CommandSpec& command, Record& record, Screen& screen,
                 JobLog& log)
    : settings_{settings},
      command_{command},
      record_{record},
      screen_{screen},
      log_{log},
      prints_at_once_{settings.prints_lines_at_once && !settings.keeps_order} {
  if (!settings.tag) return;
  tag_.emplace(CommandSpec{.words = {settings.tag->empty() ? command.whole : *settings.tag},
                           .whole = command.whole,
                           .column_names = command.column_names});
}

void Printer::expect(TaskNumber task) {
  if (settings_.keeps_order) turns_.push_back({.task = task});
}

std::string Printer::tag_for(const Filling& filling) const {
  return tag_ ? tag_->plain_text(filling) + '\t' : "";
}

void Printer::write_tagged(bool is_error, std::string_view tag, std::string_view bytes, bool& has_begun) {
  if (tag.empty() && !bytes.empty()) return screen_.write(is_error, bytes);
  while (!bytes.empty()) {
    const std::string_view line = bytes.substr(0, std::min(bytes.find('\n'), bytes.size() - 1) + 1);
    if (!has_begun) screen_.write(is_error, tag);
    screen_.write(is_error, line);
    has_begun = !line.ends_with('\n');
    bytes.remove_prefix(line.size());
  }
}

void Printer::hear(const Row& row, const Printed& printed) {
  if (!prints_at_once_) return;
  OpenLines& lines = open_lines_[row.task];
  const std::size_t stream = printed.is_error ? 1 : 0;
  std::string& held = lines.held[stream].append(printed.bytes);
  std::size_t whole = held.rfind('\n') + 1;
  if (held.size() - whole > kLongestHeldLine) whole = held.size();
  write_tagged(printed.is_error, tag_for({row.values, row.task, printed.slot}),
               std::string_view{held}.substr(0, whole), lines.has_begun[stream]);
  held.erase(0, whole);
}

void Printer::add(TaskResult result, std::uint64_t offset, bool is_last) {
  if (auto lines = open_lines_.extract(result.ended.task)) {
    for (const std::size_t stream : {0U, 1U}) {
      write_tagged(stream == 1, tag_for(filling_of(result)), lines.mapped().held[stream],
                   lines.mapped().has_begun[stream]);
    }
  }
  if (!is_last) return;
  if (log_.is_open()) log_.add(result, command_.shown(filling_of(result)));
  if (settings_.keeps_order) {
    std::ranges::lower_bound(turns_, result.ended.task, {}, &Turn::task)->offset = offset;
  } else {
    ended_.push_back(std::move(result));
  }
}

void Printer::print(const TaskResult& result) {
  if (settings_.prints_commands) screen_.write(false, command_.shown(filling_of(result)) + '\n');
  const std::string tag = result.pieces.empty() ? "" : tag_for(filling_of(result));
  for (const bool is_error : {false, true}) {
    bool has_begun = false;
    for (const Piece& piece : result.pieces) {
      if (piece.is_error != is_error || prints_at_once_) continue;
      record_.read_output(piece, [&](std::string_view block) {
        write_tagged(is_error, tag, block, has_begun);
        return screen_.failure() == 0;
      });
    }
  }
  if (result.ended.timed_out) {
    screen_.say(fmt::format("task {} timed out: {}", result.ended.task, command_.shown(filling_of(result))));
  }
  if (!settings_.forgets_output) return;
  for (const Piece& piece : result.pieces) record_.output.forget(piece);
}

Result<> Printer::catch_up(bool is_end) {
  for (const TaskResult& result : ended_) print(result);
  ended_.clear();
  for (; !turns_.empty() && (is_end || turns_.front().offset != kNotEnded); turns_.pop_front()) {
    if (turns_.front().offset == kNotEnded) continue;
    const std::optional<TaskResult> result = record_.result_at(turns_.front().offset);
    if (!result) return fail(Fault::System, "cannot read the results back from " + record_.directory());
    print(*result);
  }
  screen_.flush();
  return log_.flush();
}

}  // namespace gangway::cli::map
