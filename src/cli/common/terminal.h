#pragma once

// A command's standard output and standard error.

#include <string>
#include <string_view>

namespace gangway::cli {

// Buffered. What is left is written at a normal exit; call `flush_output` before waiting, forking or exec.
void print(std::string_view text);
void print_line(std::string_view line);
// False if some output could not be written, now or earlier.
bool flush_output();

// One line on standard error, after all that was printed before it. A terminal gets no control characters.
void print_error(std::string_view line);

// For -v.
void set_verbose(bool verbose);
// Whether standard error is a terminal, or -v was given.
bool wants_advice();
// Gangway's own words beside those of another scheduler's command, which scripts must not see:
// "command: text" on standard error, if `wants_advice`.
void advise(std::string_view command, std::string_view text);

bool output_is_terminal();
// Each control character, C1 ones too, becomes '?'.
std::string without_controls(std::string_view text);
// Users' text for standard output: `without_controls` on a terminal, and unchanged for a script.
std::string printable(std::string_view text);

}  // namespace gangway::cli
