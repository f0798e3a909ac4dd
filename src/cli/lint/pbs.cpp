// #PBS lines, read with qsub's own options.

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/spelling.h"
#include "base/text.h"
#include "cli/lint/review.h"
#include "cli/pbs/commands.h"
#include "cli/pbs/qsub.h"

namespace gangway::cli {
namespace {

using Words = std::vector<slurm::DirectiveWord>;

// Less than this, with no unit, was hardly meant as bytes; and likewise as seconds.
constexpr std::uint64_t kFewBytes = 1U << 20U;
constexpr std::uint32_t kFewSeconds = 60;

class PbsReview {
 public:
  explicit PbsReview(Review& review) : review_{review} {}

  void read(const Words& words) {
    if (words.empty()) return;
    const std::size_t found = review_.flaws.size();
    check_words(review_, words);
    const std::size_t line = words.front().line;
    const bool is_garbled = review_.flaws.size() > found && review_.flaws[found].line == line &&
                            review_.flaws[found].code == "shell_variable";
    if (is_garbled || !is_well_spelt(words)) return;
    const auto directive = pbs::read_directive(words);
    if (!directive) return add_refusal(line, "bad_option", directive.error());
    for (const auto& given : directive->given) {
      check_option(line, *given.flag, given.value);
      whole_.given.push_back(given);
    }
  }

  void check_job() {
    pbs::ResourceList resources;
    pbs::add_resources(resources, whole_, true);
    if (const auto layout = pbs::layout_of(resources); !layout)
      return add_refusal(0, "refused", layout.error());
    if (review_.client == nullptr) return;
    pbs::Server server;
    if (const auto depend = pbs::depend_of(whole_, server); !depend)
      add_refusal(settings_["-W depend"].line, "bad_option", depend.error());
    const auto spec = pbs::job_of_script(whole_, resources, review_.file, review_.text, server);
    if (!spec) return add_refusal(0, "refused", spec.error());
    check_on_cluster(review_, *spec, settings_["-l walltime"].line);
  }

 private:
  struct Setting {
    std::size_t line = 0;
    std::string value;
  };

  void add_refusal(std::size_t line, std::string_view code, const pbs::Refusal& refusal) {
    review_.add(line, code, refusal.words.empty() ? "qsub does not take this" : refusal.words,
                refusal.advice.empty() ? "see qsub --help" : refusal.advice);
  }

  // qsub would answer these with its usage alone.
  bool is_well_spelt(const Words& words) {
    const std::span<const pbs::Flag> flags = pbs::kQsub.flags;
    for (auto word = words.begin(); word != words.end(); ++word) {
      const std::string& text = word->text;
      if (text == "--") break;
      for (std::size_t at = 1; text.starts_with('-') && at < text.size(); ++at) {
        const auto flag = std::ranges::find(flags, text[at], &pbs::Flag::letter);
        if (flag == flags.end() && text[at] != 'W') {
          review_.add(word->line, "misspelt", fmt::format("'{:.60}' is not an option of qsub", text),
                      "see qsub --help");
          return false;
        }
        if (flag != flags.end() && flag->value.empty()) continue;
        if (at + 1 == text.size() && ++word == words.end()) {
          review_.add(words.back().line, "bad_option", fmt::format("-{} has no value", text[at]),
                      "give it one on the same line");
          return false;
        }
        break;
      }
    }
    return true;
  }

  void check_option(std::size_t line, const pbs::Flag& flag, const std::string& value) {
    if (flag.letter == 'l') {
      for (const auto& part : pbs::parse_assignments(value).value_or(std::vector<pbs::Assignment>{}))
        check_resource(line, part.name, part.value.value_or(""));
      return;
    }
    const std::string name = pbs::flag_name(pbs::kQsub, flag);
    const Setting earlier = std::exchange(settings_[name], {line, value});
    if (earlier.line != 0 && earlier.value != value && flag.letter != 'v')
      review_.add(earlier.line, "overridden",
                  fmt::format("{} is given again on line {}, which wins", name, line), "keep one");
    if (flag.support == pbs::Support::NoEffect && !contains(split_list(flag.harmless, ' '), value))
      add_idle(line, name);
  }

  // Unlike options, the first for a resource counts.
  void check_resource(std::size_t line, const std::string& name, const std::string& value) {
    const Setting& first = settings_.try_emplace("-l " + name, Setting{line, value}).first->second;
    if (first.value != value)
      review_.add(line, "overridden",
                  fmt::format("-l {} is given already on line {}, which wins", name, first.line), "keep one");
    check_amount(line, name, value);
    if (name != "select" && name != "nodes") return;
    for (const std::string_view chunk : split(value, '+')) {
      for (const auto& part : pbs::parse_assignments(chunk, ':').value_or(std::vector<pbs::Assignment>{})) {
        if (part.value) check_amount(line, part.name, *part.value);
      }
    }
  }

  void check_amount(std::size_t line, const std::string& name, const std::string& value) {
    using Type = pbs::BuiltIn::Type;
    const pbs::BuiltIn* known = pbs::find_built_in(name);
    if (known == nullptr) return check_name(line, name);
    if (pbs::is_idle_resource(name, value)) return add_idle(line, "-l " + name);
    const auto bare = parse_number<std::uint64_t>(value).value_or(0);
    if (known->type == Type::Size && bare > 0 && bare < kFewBytes)
      review_.add(line, "units", fmt::format("{}={} asks for bytes", name, bare),
                  fmt::format("write {0}gb or {0}mb", bare));
    if (known->type == Type::Duration && bare > 0 && bare < kFewSeconds)
      review_.add(line, "units", fmt::format("{}={} asks for seconds", name, bare),
                  "write HOURS:MINUTES:SECONDS");
  }

  // It may be the site's own, which only its cluster knows.
  void check_name(std::size_t line, const std::string& name) {
    if (review_.client != nullptr || contains(split("ppn cpp gpus", ' '), name)) return;
    std::vector<std::string_view> known;
    for (const pbs::BuiltIn& resource : pbs::built_in_resources()) known.push_back(resource.name);
    if (const auto meant = nearest_word(name, known))
      review_.add(line, "misspelt", fmt::format("'{:.60}' is not one of PBS's own resources", name),
                  fmt::format("did you mean {}?", *meant));
  }

  void add_idle(std::size_t line, std::string_view option) {
    review_.add(line, "no_effect", fmt::format("{} has no effect in Gangway", option),
                "remove it, unless the script is for PBS too");
  }

  Review& review_;
  pbs::Invocation whole_{.manual = &pbs::kQsub};
  std::map<std::string, Setting> settings_;
};

}  // namespace

void check_pbs(Review& review) {
  const auto directives = pbs::read_directives(review.text, "#PBS");
  if (!directives) return review.add_open_quote(directives.error().words, directives.error().advice);
  // A refusal does not tell a cluster that is away from one that says no.
  if (review.client != nullptr) {
    if (const auto answer = review.client->call(wire::DescribeCluster{}); !answer) {
      review.unanswered = answer.error();
      review.client = nullptr;
    }
  }
  PbsReview whole{review};
  for (const Words& words : directives->lines) whole.read(words);
  whole.check_job();
}

}  // namespace gangway::cli
