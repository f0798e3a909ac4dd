#include <algorithm>
#include <array>
#include <functional>

#include "base/text.h"
#include "cli/common/terminal.h"
#include "cli/pbs/commands.h"
#include "cli/pbs/job_listing.h"
#include "cli/pbs/job_options.h"
#include "os/clock.h"

namespace gangway::pbs {
namespace {

using Text = std::string_view;

constexpr auto kFlags = std::to_array<Flag>({
    {{nullptr, 'u', "USERS", "of these users"}},
    {{nullptr, 'q', "QUEUE", "in this queue"}},
    {{nullptr, 's', "STATES", "in one of these states, as in QH"}},
    {{nullptr, 'N', "NAME", "with this name"}},
    {{nullptr, 'A', "NAME", "of this account"}},
    {{nullptr, 'P', "NAME", "of this project"}},
    {{nullptr, 'h', "TYPES", "with exactly these holds"}},
    {{nullptr, 'r', "y|n", "that may, or may not, be run again"}},
    {{nullptr, 'p', "N", "with this priority, which may follow .eq., .ne., .lt., .le., .gt. or .ge."}},
    {{nullptr, 'l', "LIST", "with such resources, as in ncpus.gt.4,walltime.le.1:00:00"}},
    {{nullptr, 't', "TEST", "by a time: a, c, e, m, q, s or t, then a comparison, as in s.gt.09251200"}},
    {{nullptr, 'a', "TEST", "the same as -t a"}},
    {{nullptr, 'J', "", "only arrays"}},
    {{nullptr, 'T', "", "subjobs in place of arrays"}},
    {{nullptr, 'x', "", "also the jobs that finished in the last two weeks"}},
    {{nullptr, 'H', "", "only those"}},
    {{nullptr, 'c', "TEST", "jobs are not checkpointed"}, Support::Refused},
});

struct Candidate {
  const Entry& entry;
  const JobListing& listing;
  // Made only if a test needs them.
  mutable std::optional<Attributes> attributes;

  [[nodiscard]] Text value_of(Text name) const {
    if (!attributes) attributes = attributes_of(entry, {listing.server_name, listing.now});
    return attributes->find(name);
  }
};
using Test = std::function<bool(const Candidate&)>;

struct Comparison {
  // Of the signs that it allows: '<', '=' and '>'.
  Text signs = "=";
  Text operand;

  static Comparison parse(Text text) {
    constexpr auto kWords = std::to_array<std::pair<Text, Text>>({{".eq.", "="},
                                                                  {"=", "="},
                                                                  {".ne.", "<>"},
                                                                  {".lt.", "<"},
                                                                  {".le.", "<="},
                                                                  {".gt.", ">"},
                                                                  {".ge.", ">="}});
    for (const auto& [word, signs] : kWords) {
      if (text.starts_with(word)) return {signs, text.substr(word.size())};
    }
    return {.operand = text};
  }
  template <class T>
  [[nodiscard]] bool holds(const T& value, const T& wanted) const {
    return contains(signs, value < wanted ? '<' : value == wanted ? '=' : '>');
  }
};

// Empty for a text.
std::optional<std::int64_t> amount_of(Text resource, Text value) {
  const BuiltIn* known = find_built_in(resource);
  const BuiltIn::Type type = known == nullptr ? BuiltIn::Type::Count : known->type;
  if (const auto size = parse_size(value); size && type == BuiltIn::Type::Size) return size->bytes.count;
  if (const auto length = parse_duration(value); length && type == BuiltIn::Type::Duration)
    return length->count();
  return parse_number<std::int64_t>(value);
}

Test attribute_test(const std::string& attribute, const std::string& resource, Comparison comparison) {
  return [=, wanted = std::string{comparison.operand}](const Candidate& job) {
    const Text value = job.value_of(attribute);
    const auto amount = amount_of(resource, value);
    const auto wanted_amount = amount_of(resource, wanted);
    if (amount && wanted_amount) return comparison.holds(*amount, *wanted_amount);
    return value.empty() ? comparison.signs == "<>" : comparison.holds(value, Text{wanted});
  };
}

Instant time_of(char which, const Entry& entry) {
  const Job& job = entry.job();
  switch (which) {
    case 'a': return job.not_before;
    case 'e': return job.eligible;
    case 's': return entry.is_array() ? entry.array->first_start : job.run->start;
    case 't': return entry.view->expected_start;
    case 'm': return std::max({job.submitted, job.run->start, job.outcome->end});
    default: return job.submitted;
  }
}

Checked<Test> time_test(char letter, Text text) {
  const char which = letter == 'a' || text.empty() ? 'a' : text.front();
  const Comparison comparison = Comparison::parse(text.substr(letter == 'a' || text.empty() ? 0 : 1));
  // A time without a year is in this one.
  constexpr std::size_t kWithoutYear = 8;
  const bool lacks_year = comparison.operand.substr(0, comparison.operand.find('.')).size() == kWithoutYear;
  const auto wanted = parse_instant(
      (lacks_year ? instant_text(os::now(), "%Y") : "") + std::string{comparison.operand}, os::now());
  if (!wanted || !contains(Text{"acemqst"}, which))
    return refuse_option(letter, text, "write a test such as s.gt.[[CC]YY]MMDDhhmm[.SS]");
  return [=, wanted = *wanted](const Candidate& job) {
    const Instant time = std::chrono::floor<std::chrono::seconds>(time_of(which, job.entry));
    return time != Instant{} && comparison.holds(time, wanted);
  };
}

Checked<> add_resource_tests(std::vector<Test>& tests, Text list) {
  for (const Text part : split(list, ',')) {
    const std::size_t end = part.find_first_of(".=");
    const Comparison comparison = Comparison::parse(part.substr(std::min(end, part.size())));
    const std::string name{part.substr(0, end)};
    const BuiltIn* known = find_built_in(name);
    const bool is_amount = known != nullptr && known->type != BuiltIn::Type::Text;
    if (end == Text::npos || comparison.operand.starts_with('.') ||
        (is_amount && !amount_of(name, comparison.operand)))
      return refuse_option('l', part, "write a test such as ncpus.gt.4");
    tests.push_back(attribute_test(std::string{kResourcePrefix} + name, name, comparison));
  }
  return {};
}

Checked<> add_tests(std::vector<Test>& tests, char letter, Text value) {
  const auto add = [&](Test test) { tests.push_back(std::move(test)); };
  switch (letter) {
    case 'N': add([value](const Candidate& job) { return job.entry.job().name == value; }); break;
    case 'A': add([value](const Candidate& job) { return job.entry.job().terms->account == value; }); break;
    case 'P': add([value](const Candidate& job) { return job.value_of("project") == value; }); break;
    case 'J': add([](const Candidate& job) { return job.entry.array != nullptr; }); break;
    case 'T': add([](const Candidate& job) { return !job.entry.is_array(); }); break;
    case 'H': return add_tests(tests, 's', "F");
    case 'l': return add_resource_tests(tests, value);
    case 'a':
    case 't': return time_test(letter, value).map(add);
    case 'p':
      if (!parse_number<int>(Comparison::parse(value).operand))
        return refuse_option(letter, value, "write a test such as .gt.5");
      add(attribute_test("Priority", "", Comparison::parse(value)));
      break;
    case 'r':
      if (value != "y" && value != "n") return refuse_option(letter, value, "write y or n");
      add([value](const Candidate& job) { return job.entry.job().rules->may_requeue == (value == "y"); });
      break;
    case 'h':
      if (!parse_holds(value))
        return refuse_option(letter, value, "write n, or some of the letters u, o and s");
      add([value](const Candidate& job) {
        return std::ranges::is_permutation(hold_types(job.entry.job()), value);
      });
      break;
    case 's':
      if (value.find_first_not_of("BEFHMQRSTUWX") != Text::npos)
        return refuse_option(letter, value, "write some of the letters BEFHQRSWX");
      add([value](const Candidate& job) {
        return contains(value, state_letter(job.entry, job.listing.now));
      });
      break;
    default: break;
  }
  return {};
}

Checked<int> qselect(const Invocation& invocation) {
  if (!invocation.operands.empty()) return refuse_usage(kQselect);
  std::vector<Test> tests;
  for (const auto& [flag, value] : invocation.given) {
    if (auto added = add_tests(tests, flag->letter, value); !added) return refuse(added.error());
  }
  Server server;
  JobListing listing{server,
                     {.users = user_names(invocation.find('u').value_or("")),
                      .history = invocation.has_any("xH"),
                      .subjobs = invocation.has('T'),
                      .estimates = invocation.find('t').value_or("").starts_with('t')}};
  if (auto listed = listing.add_queue(invocation.find('q').value_or("")); !listed)
    return refuse(listed.error());
  for (const Entry& entry : listing.entries) {
    const Candidate candidate{entry, listing};
    if (std::ranges::all_of(tests, [&](const Test& test) { return test(candidate); }))
      cli::print_line(id_text(entry, listing.server_name));
  }
  return 0;
}

}  // namespace

constexpr Manual kQselect{"qselect", "print the ids of the jobs that pass all the tests", "[OPTION...]",
                          kFlags, qselect};

}  // namespace gangway::pbs
