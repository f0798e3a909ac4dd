#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "cli/common/options.h"
#include "cli/slurm/commands.h"
#include "cli/slurm/listing.h"
#include "cli/slurm/listing_order.h"
#include "dialect/slurm/job_values.h"

namespace gangway::cli {
namespace {

struct PriorityOptions : ListingOptions {
  Typed jobs, users, partitions, format, sort;
  bool is_long = false;
  bool normalised = false;
  bool only_weights = false;
};

// Slurm's factors, which add up to the priority.
struct Factors {
  std::int64_t priority = 0;
  std::int64_t site = 0;
  std::int64_t age = 0;
  std::int64_t association = 0;
  std::int64_t fair_share = 0;
  std::int64_t size = 0;
  std::int64_t partition = 0;
  std::int64_t qos = 0;
  std::int64_t nice = 0;
};

Factors factors_of(const JobView& view) {
  const PriorityParts& parts = *view.priority_parts;
  return {view.priority,   parts.base,           parts.age + parts.overdue,
          parts.guarantee, parts.fair_share,     parts.width + parts.short_run,
          parts.tier,      parts.priority_class, parts.nice};
}

// The most that each factor can be or, where the policy sets no bound, is among these jobs.
Factors weights_of(const Policy& policy, const std::vector<JobView>& jobs) {
  constexpr std::chrono::minutes kUnit{1};
  Factors most{.priority = UINT32_MAX,
               .site = 1,
               .fair_share = fair_share_credit(policy) / kUnit,
               .size = policy.scheduling.order.most_credit / kUnit};
  for (const JobView& view : jobs) {
    const Factors own = factors_of(view);
    for (const auto factor : {&Factors::age, &Factors::association, &Factors::partition, &Factors::qos})
      most.*factor = std::max(most.*factor, own.*factor);
  }
  return most;
}

struct PriorityField : FieldName {
  std::int64_t Factors::* factor = nullptr;
  bool is_normalised = false;
  // For a field that is no factor; null for one that is always blank.
  std::string (*text)(const Job&, const Policy&) = nullptr;
};

constexpr auto kFields = std::to_array<PriorityField>({
    {{"", 'i', "JOBID"},
     nullptr,
     false,
     [](const Job& job, const Policy&) { return std::to_string(number(job.id)); }},
    {{"", 'r', "PARTITION"},
     nullptr,
     false,
     [](const Job& job, const Policy&) { return slurm::partition_text(job); }},
    {{"", 'u', "USER"}, nullptr, false, [](const Job& job, const Policy&) { return job.user->name; }},
    {{"", 'o', "ACCOUNT"}, nullptr, false, [](const Job& job, const Policy&) { return job.terms->account; }},
    {{"", 'n', "QOSNAME"},
     nullptr,
     false,
     [](const Job& job, const Policy&) { return std::string{slurm::qos_text(job)}; }},
    {{"", 'c', "CLUSTER"},
     nullptr,
     false,
     [](const Job&, const Policy& policy) { return policy.cluster_name; }},
    {{"", 'Y', "PRIORITY"}, &Factors::priority},
    {{"", 'y', "PRIORITY"}, &Factors::priority, true},
    {{"", 'S', "SITE"}, &Factors::site},
    {{"", 'A', "AGE"}, &Factors::age},
    {{"", 'a', "AGE"}, &Factors::age, true},
    {{"", 'B', "ASSOC"}, &Factors::association},
    {{"", 'b', "ASSOC"}, &Factors::association, true},
    {{"", 'F', "FAIRSHARE"}, &Factors::fair_share},
    {{"", 'f', "FAIRSHARE"}, &Factors::fair_share, true},
    {{"", 'J', "JOBSIZE"}, &Factors::size},
    {{"", 'j', "JOBSIZE"}, &Factors::size, true},
    {{"", 'P', "PARTITION"}, &Factors::partition},
    {{"", 'p', "PARTITION"}, &Factors::partition, true},
    {{"", 'Q', "QOS"}, &Factors::qos},
    {{"", 'q', "QOS"}, &Factors::qos, true},
    {{"", 'N', "NICE"}, &Factors::nice},
    {{"", 'T', "TRES"}},
    {{"", 't', "TRES"}},
});

using S = PriorityOptions;
std::string help_text();

constexpr auto kOptions = std::to_array<Option<S>>({
    {{"jobs", 'j', "[LIST]", "only these jobs"}, keep_value<&S::jobs>},
    {{"user", 'u', "LIST", "only these users' jobs"}, keep_value<&S::users>},
    {{"users", 'u', "LIST"}, keep_value<&S::users>},
    {{"partition", 'p', "LIST", "only jobs in these partitions"}, keep_value<&S::partitions>},
    {{"long", 'l', "", "more fields"}, switch_on<&S::is_long>},
    {{"norm", 'n', "", "each factor as a part of its weight"}, switch_on<&S::normalised>},
    {{"weights", 'w', "", "the weights, in place of jobs"}, switch_on<&S::only_weights>},
    {{"format", 'o', "FORMAT", "fields such as '%.15i %.10Y'"}, keep_value<&S::format>},
    {{"sort", 'S', "FIELDS", "their order, such as u,-y"}, keep_value<&S::sort>},
    {{"noheader", 'h', "", "leave out the headings"}, switch_on<&S::no_header>},
    {{"clusters", 'M', "NAME", "this cluster"}, keep_value<&S::clusters>},
    {{"local"}, always_so<S>},
    {{"federation"}, always_so<S>},
    {{"sibling"}, always_so<S>},
    {{"verbose", 'v'}, be_verbose<S>},
    {{"version", 'V', "", "print the version"}, answer_version<S>},
    {{"help", 0, "", "print this help"}, [](S& s, std::string_view) { return answer(s, help_text()); }},
    {{"usage"}, [](S& s, std::string_view) { return answer(s, help_text()); }},
});

std::string help_text() {
  return "Usage: sprio [OPTION...]\n\nLists the parts of waiting jobs' priorities, in minutes of "
         "waiting.\n\n" +
         option_help(kOptions) + "\nFields:\n" + describe_letters(field_names<PriorityField>(kFields));
}

std::string format_of(const S& options) {
  if (options.format) return *options.format;
  const std::string_view factors = options.normalised ? "%10y %10a %10b %10f %10j %10p %10q"
                                                      : "%.10Y %.10S %.10A %.10B %.10F %.10J %.10P %.10Q";
  return fmt::format("%.15i %9r {}{}{}", options.is_long || options.users ? "%.8u " : "", factors,
                     options.is_long ? " %.11N %.20T" : "");
}

std::string text_of(const PriorityField& field, const JobView& view, const Policy& policy,
                    const Factors& weights) {
  if (field.factor == nullptr) return field.text != nullptr ? field.text(view.job, policy) : "";
  const std::int64_t value = factors_of(view).*field.factor;
  if (!field.is_normalised) return std::to_string(value);
  const auto weight = static_cast<double>(std::max<std::int64_t>(weights.*field.factor, 1));
  return fmt::format("{:.{}f}", static_cast<double>(value) / weight, field.letter == 'y' ? 8 : 7);
}

std::string weight_text(const PriorityField& field, const Factors& weights) {
  const bool has_weight =
      field.factor != nullptr && field.factor != &Factors::priority && field.factor != &Factors::nice;
  return has_weight ? std::to_string(weights.*field.factor) : field.letter == 'i' ? "Weights" : "";
}

Result<JobFilter> filter_of(const S& options) {
  JobFilter filter{.users = split_list(options.users.value_or("")),
                   .partitions = split_list(options.partitions.value_or("")),
                   .states = {State::Pending}};
  for (const std::string& id : split_job_list(options.jobs.value_or(""))) {
    Result<JobRef> ref = parse_job_ref(id);
    if (!ref) return listing_error("Invalid job id: " + id, ref.error().fix);
    filter.jobs.push_back(std::move(*ref));
  }
  return filter;
}

Result<> list_priorities(const S& options) {
  const FieldNames names = field_names<PriorityField>(kFields);
  const Format format = parse_letter_format(format_of(options), names, "%i|%r|%u|%Y|%S|%A|%B|%F|%J|%P|%Q|%N");
  for (const std::string& letter : format.unknown)
    print_slurm_error("sprio", "Invalid job format specification: " + letter);
  const auto sort = parse_sort(options.sort.value_or("i"), names);
  if (!sort) return listing_error("Invalid sort specification: " + sort.error().problem);
  const Result<JobFilter> filter = filter_of(options);
  if (!filter) return fail(filter.error());
  ClusterFacts cluster;
  if (options.clusters) {
    if (auto checked = check_clusters("sprio", *options.clusters, cluster); !checked) return checked;
  }
  Client client;
  auto found = cluster.info().and_then([&](const auto&) {
    return fetch_jobs(client, wire::ListJobs{.filter = *filter, .detail = {.priority_parts = true}});
  });
  if (!found) return call_failure("Couldn't get priority factors from controller", found.error());
  std::erase_if(found->jobs, [](const JobView& view) { return !view.priority_parts.is_set(); });
  if (found->jobs.empty() && (!filter->jobs.empty() || !filter->users.empty())) {
    print_line("Unable to find jobs matching user/id(s) specified");
    return {};
  }

  const Policy& policy = cluster.info()->cluster.policy;
  const Factors weights = weights_of(policy, found->jobs);
  if (!options.no_header) print(format.heading_line(names));
  std::string line;
  if (options.only_weights) {
    format.append_line(line, [&](std::size_t field) { return weight_text(kFields.at(field), weights); });
    print(line);
    return {};
  }
  SortedLines lines;
  for (const JobView& view : found->jobs) {
    SortKey key;
    for (const SortTerm& term : *sort) {
      const PriorityField& field = kFields.at(term.field);
      key.add_term(term, [&] {
        field.factor != nullptr ? key.add_number(factors_of(view).*field.factor)
                                : key.add_numbered_text(text_of(field, view, policy, weights));
      });
    }
    line.clear();
    format.append_line(line,
                       [&](std::size_t field) { return text_of(kFields.at(field), view, policy, weights); });
    lines.add(key, line);
  }
  for (const std::string_view text : lines.in_order()) print(text);
  return {};
}

Result<S> read_priority_options(int argc, char** argv) {
  S options;
  auto operands = read_options(argc, argv, kOptions, options);
  if (!operands) return listing_refusal("Try \"sprio --help\" for more information");
  // The value of -j is optional, so after a space it comes as an operand.
  if (options.jobs == "" && !operands->empty()) {
    options.jobs = operands->front();
    operands->erase(operands->begin());
  }
  if (!operands->empty()) return listing_error("Unrecognized option: " + operands->front());
  return options;
}

}  // namespace

int sprio_main(int argc, char** argv) {
  return run_listing("sprio", read_priority_options(argc, argv), list_priorities);
}

}  // namespace gangway::cli
