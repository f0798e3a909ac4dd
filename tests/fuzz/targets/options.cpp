// What users type in scripts and on command lines.

#include <algorithm>

#include "base/host_list.h"
#include "base/limits.h"
#include "base/text.h"
#include "base/unit_syntax.h"
#include "cli/slurm/listing_format.h"
#include "dialect/pbs/request.h"
#include "dialect/pbs/staging.h"
#include "dialect/pbs/syntax.h"
#include "dialect/slurm/binding_syntax.h"
#include "dialect/slurm/dependency_syntax.h"
#include "dialect/slurm/export_syntax.h"
#include "dialect/slurm/file_pattern.h"
#include "dialect/slurm/foreign_directives.h"
#include "dialect/slurm/look_alikes.h"
#include "dialect/slurm/memory_syntax.h"
#include "dialect/slurm/multi_prog.h"
#include "dialect/slurm/resource_syntax.h"
#include "dialect/slurm/time_syntax.h"
#include "fuzz/targets/targets.h"
#include "sched/constraint.h"

namespace gangway::fuzz {
namespace {

using namespace std::string_view_literals;

void check_quoting(const std::vector<slurm::DirectiveWord>& words) {
  std::string script;
  for (const slurm::DirectiveWord& word : words) {
    script += "#SBATCH '";
    for (const char letter : word.text) script.append(contains("'\\"sv, letter) ? "\\" : "") += letter;
    script += "'\n";
  }
  const auto again = slurm::read_directives(script);
  require(again && std::ranges::equal(words, again->words, {}, &slurm::DirectiveWord::text,
                                      &slurm::DirectiveWord::text),
          "words read back from between quotes");
}

// A count that is allowed but large, which a step or a repeat would spell out.
bool has_long_number(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789";
  for (std::size_t at = 0; (at = text.find_first_of("123456789", at)) != std::string_view::npos;) {
    const std::size_t end = std::min(text.find_first_not_of(kDigits, at), text.size());
    if (end - at > 3 && end - at < 9) return true;
    at = end;
  }
  return false;
}

void check_indices(std::string_view input) {
  if (contains(input, ':') && has_long_number(input)) return;
  const Result<IndexSet> indices = IndexSet::parse(input);
  if (!is_accepted(indices) || indices->size() > 10'000) return;
  require(IndexSet::parse(indices->to_string()) == *indices, "indices read back");
  require(IndexSet::parse(pbs::indices_text(*indices)) == *indices, "indices read back as PBS shows them");
}

void check_pbs_values(std::string_view input) {
  if (const auto size = pbs::parse_size(input)) {
    const auto again = pbs::parse_size(size_text(*size));
    require(again && again->bytes == size->bytes, "a size reads back");
  }
  if (const auto length = pbs::parse_duration(input))
    require(pbs::parse_duration(pbs::duration_text(*length)) == length, "a duration reads back");
  pbs::parse_instant(input, kNow);
  pbs::parse_job_name(input);
  pbs::parse_staged_files(input);
  (void)pbs::parse_variables(input, "A=1\0B=2\0"sv);
  if (const auto depend = pbs::parse_depend(input, "s"))
    require(pbs::parse_depend(pbs::depend_text(depend->own, "s"), "s").has_value(), "dependencies read back");
}

}  // namespace

void directives(std::string_view input) {
  if (const auto own = slurm::read_directives(input); is_accepted(own)) check_quoting(own->words);
  is_accepted(slurm::translate_foreign_directives(input));
  (void)pbs::read_directives(input, "#PBS");
  slurm::look_alike_advice(input, "#PBS");
}

void host_lists(std::string_view input) {
  check_indices(input);
  if (has_long_range(input)) return;
  if (!contains(input, '*') || !has_long_number(input)) is_accepted(slurm::parse_hosts(input));
  const auto names = expand_host_list(input);
  if (!is_accepted(names)) return;
  require(names->size() <= kMaxHostListNames, "a list is within the limit");
  // Short ranges multiply to lists that take seconds to fold.
  if (names->size() > 10'000) return;
  require(expand_host_list(fold_host_list(*names)) == *names, "names read back once folded");
}

void formats(std::string_view input) {
  static const cli::FieldNames kFields{
      {"JobID", 'i', "JOBID"}, {"Name", 'j', "NAME"}, {"", 'T', "STATE"}, {"Tres"}};
  for (const cli::Format& format :
       {parse_letter_format(input, kFields, "%i|%j"), parse_named_format(input, kFields, "%i|%j")}) {
    if (format.columns.size() > 20) continue;
    require(format.heading_line(kFields).size() <=
                format.columns.size() * cli::kWidestCell + 2 * input.size() + 1,
            "a cell is no wider than the limit");
  }
  const Job job{.id = JobId{12}, .name = "name"};
  slurm::expand_file_pattern(input, job, {.node = "n1"});
}

void pbs_select(std::string_view input) {
  check_pbs_values(input);
  if (const auto chunks = pbs::parse_select(input)) {
    const std::string text = select_text(*chunks);
    const auto again = pbs::parse_select(text);
    require(again && select_text(*again) == text, "chunks read back");
  }
  const auto entries = pbs::parse_resources(input);
  if (!entries) return;
  pbs::ResourceList list;
  for (const auto& [name, value] : *entries) list.set(name, value);
  if (const auto layout = pbs::layout_of(list)) (void)request_of(list, *layout, {});
}

void slurm_values(std::string_view input) {
  is_accepted(parse_duration(input));
  is_accepted(parse_size(input));
  is_accepted(slurm::parse_time_limit(input));
  is_accepted(slurm::parse_instant(input, kNow));
  is_accepted(slurm::parse_instant(input, kNow, slurm::Lean::Past));
  is_accepted(slurm::parse_memory(input));
  is_accepted(slurm::parse_gres(input));
  is_accepted(slurm::parse_gpus(input));
  is_accepted(slurm::parse_task_resources(input));
  is_accepted(slurm::parse_licenses(input));
  is_accepted(slurm::parse_distribution(input));
  is_accepted(slurm::parse_dependencies(input));
  slurm::apply_export(input, std::string{"A=1\0B=2\0"sv}, slurm::OnClash::Inherited);
  if (const auto choices = sched::Constraint::parse_choices(input); is_accepted(choices)) {
    for (const sched::Constraint& choice : *choices) (void)choice.allows(choice.labels());
  }
  if (input.find_first_of(":*") != std::string_view::npos && has_long_number(input)) return;
  is_accepted(parse_job_ref(input));
  is_accepted(slurm::parse_array(input));
  is_accepted(slurm::parse_node_range(input));
  is_accepted(slurm::parse_cpu_binding(input));
  is_accepted(slurm::parse_memory_binding(input));
  is_accepted(slurm::parse_gpu_binding(input));
  is_accepted(slurm::commands_by_rank(input, {"file"}, 4));
}

}  // namespace gangway::fuzz
