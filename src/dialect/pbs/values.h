#pragma once

// PBS's sizes, durations, times, lists and job ids, as typed and as shown.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/job_filter.h"

namespace gangway::pbs {

// A size keeps the unit that it was typed in, and a sum takes the smaller unit.
struct Size {
  Bytes bytes;
  // As a power of 1024.
  std::uint8_t unit = 0;

  // In the largest unit that is exact.
  static Size of(Bytes bytes);
  // The sum stops at 4096 PiB, which is past anything that a job can have.
  void add(Size other, std::uint64_t times = 1);
};
// "64mb", "1GB", "8kw". A bare number is bytes.
std::optional<Size> parse_size(std::string_view text);
std::string size_text(Size size);
// Rounded down to the unit in which it has at most four digits.
std::string rough_size_text(Bytes bytes);

// [[HOURS:]MINUTES:]SECONDS[.FRACTION].
std::optional<Duration> parse_duration(std::string_view text);
// "01:30:00".
std::string duration_text(Duration length);

// [[[[CC]YY]MM]DD]hhmm[.SS] in the local zone. Where parts are missing, the next such time.
std::optional<Instant> parse_instant(std::string_view text, Instant now);
// As strftime writes it in the local zone; by default "Fri Dec 25 17:25:30 2026".
std::string instant_text(Instant time, const char* format = "%a %b %e %H:%M:%S %Y");

std::optional<bool> parse_boolean(std::string_view text);
inline std::string boolean_text(bool value) { return value ? "True" : "False"; }

struct Assignment {
  std::string name;
  // Empty if there was no '='.
  std::optional<std::string> value;
};
// "a,b=1,c='x,y'". Quotes and a backslash hide a separator. Empty if a quote is left open.
std::optional<std::vector<Assignment>> parse_assignments(std::string_view list, char separator = ',');

// "12", "12.server", "12[].server", "12[3]" or "12[2-5].server@server".
struct JobName {
  JobRef ref;
  bool has_brackets = false;
  std::string server;
};
std::optional<JobName> parse_job_name(std::string_view text);
// `server` stands in where it has none of its own.
std::string to_string(const JobName& name, std::string_view server);
// "12.server", or for an array's task "12[3].server".
std::string job_id_text(const Job& job, std::string_view server);
// Whether a typed name means this cluster: nothing, its name, that with a domain, or as a table has cut it.
bool names_server(std::string_view typed, std::string_view cluster);

}  // namespace gangway::pbs
