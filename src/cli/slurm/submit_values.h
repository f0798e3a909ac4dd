#pragma once

// The readers of values that the option table's rows name.

#include "cli/slurm/submission.h"

namespace gangway::cli::submit_value {

// "Invalid --NAME specification".
tl::unexpected<Refusal> invalid(const Given& given, std::string advice);
// `name` stands for the option in the message; empty is "--NAME".
Checked<std::uint32_t> whole_number(const Given& given, std::uint32_t least, std::string_view name = {});
Checked<Instant> read_instant(const Given& given);

template <auto kField>
Checked<> text(Submission& submission, const Given& given) {
  submission.*kField = given.value;
  return {};
}

template <auto kField, auto kValue = true>
Checked<> flag(Submission& submission, const Given& /*given*/) {
  submission.*kField = kValue;
  return {};
}

template <auto kField, std::uint32_t kLeast = 1>
Checked<> count(Submission& submission, const Given& given) {
  const auto number = whole_number(given, kLeast);
  if (!number) return refuse(number.error());
  submission.*kField = *number;
  return {};
}

template <auto kField>
Checked<> instant(Submission& submission, const Given& given) {
  const auto time = read_instant(given);
  if (!time) return refuse(time.error());
  submission.*kField = *time;
  return {};
}

template <auto kField, auto kParse>
Checked<> parsed(Submission& submission, const Given& given) {
  const auto value = kParse(given.value);
  if (!value) return invalid(given, value.error().text());
  submission.*kField = *value;
  return {};
}

// For values that are only checked.
template <auto kParse>
Checked<> valid(Submission& /*submission*/, const Given& given) {
  const auto value = kParse(given.value);
  return value ? Checked<>{} : invalid(given, value.error().text());
}
Checked<> any_count(Submission&, const Given&);
// One of the words, between '|', that the option's help shows as its value.
Checked<> choice(Submission&, const Given&);

Checked<> acctg_freq(Submission&, const Given&);
Checked<> cpu_bind(Submission&, const Given&);
Checked<> cpu_freq(Submission&, const Given&);
Checked<> distribution(Submission&, const Given&);
Checked<> exclusive(Submission&, const Given&);
Checked<> extra_node_info(Submission&, const Given&);
Checked<> get_user_env(Submission&, const Given&);
Checked<> gpu_bind(Submission&, const Given&);
Checked<> gpu_freq(Submission&, const Given&);
Checked<> gres(Submission&, const Given&);
Checked<> hint(Submission&, const Given&);
Checked<> immediate(Submission&, const Given&);
Checked<> job_id(Submission&, const Given&);
Checked<> kill_command(Submission&, const Given&);
Checked<> kill_on_bad_exit(Submission&, const Given&);
Checked<> kill_on_invalid_dep(Submission&, const Given&);
Checked<> mail_type(Submission&, const Given&);
Checked<> mem_bind(Submission&, const Given&);
Checked<> mpi(Submission&, const Given&);
Checked<> nice(Submission&, const Given&);
Checked<> nodes(Submission&, const Given&);
Checked<> open_mode(Submission&, const Given&);
Checked<> priority(Submission&, const Given&);
Checked<> profile(Submission&, const Given&);
Checked<> propagate(Submission&, const Given&);
Checked<> requeue(Submission&, const Given&);
Checked<> switches(Submission&, const Given&);
Checked<> verbose(Submission&, const Given&);
Checked<> warning(Submission&, const Given&);

}  // namespace gangway::cli::submit_value
