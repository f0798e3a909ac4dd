// #SBATCH lines, read with sbatch's own options.

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/base_name.h"
#include "base/spelling.h"
#include "base/text.h"
#include "cli/lint/review.h"
#include "cli/slurm/submit_request.h"

namespace gangway::cli {
namespace {

using Words = std::vector<slurm::DirectiveWord>;

// Less than this, with no unit, was hardly meant as megabytes.
constexpr std::uint32_t kFewMegabytes = 33;

void add_refusal(Review& review, std::size_t line, std::string_view code, const Refusal& refusal) {
  std::string words = refusal.lines.empty() ? "sbatch does not take this" : refusal.lines.front();
  if (words.starts_with("error: ") || words.starts_with("fatal: ")) words.erase(0, words.find(' ') + 1);
  // The advice begins with the place, which a flaw has already.
  std::string_view fix = refusal.advice;
  if (const std::size_t start = fix.find(review.file); start != std::string_view::npos && line != 0) {
    const std::size_t end = fix.find(": ", start + review.file.size());
    fix = end == std::string_view::npos ? "" : fix.substr(end + 2);
  }
  review.add(line, code, std::move(words), fix.empty() ? "see sbatch --help" : std::string{fix});
}

// getopt takes "-time=5" for -t with the value "ime=5", and "-mem" for a distribution.
void check_spelling(Review& review, const slurm::DirectiveWord& word) {
  const std::size_t dashes = std::min(word.text.find_first_not_of('-'), word.text.size());
  const std::string name = word.text.substr(dashes, word.text.find('=') - dashes);
  std::vector<std::string_view> known;
  for (const SubmitOption& option : submit_options()) {
    if ((option.commands & Sbatch) != 0) known.emplace_back(option.name);
  }
  if (dashes == 1 && name.size() > 2 && contains(known, name))
    review.add(word.line, "misspelt",
               fmt::format("'{:.60}' is read as -{} with the rest as its value", word.text, name[0]),
               "write --" + name);
  if (dashes < 2 || name.empty() ||
      std::ranges::any_of(known, [&](auto own) { return dashes == 2 && own.starts_with(name); }))
    return;
  const auto meant = nearest_word(name, known);
  review.add(word.line, "misspelt",
             fmt::format("'{:.60}' is not an option of sbatch", word.text.substr(0, word.text.find('='))),
             meant ? fmt::format("did you mean --{}?", *meant) : "see sbatch --help");
}

class SlurmReview {
 public:
  SlurmReview(Review& review, Words words) : review_{review}, words_{std::move(words)} {}

  void run() {
    // A value may stand on the line after its option, so lines are blamed only if the whole is refused.
    const bool is_sound = apply_directives(whole_, words_, review_.file).has_value();
    if (!is_sound) whole_ = {};
    std::map<std::size_t, Words> lines;
    for (const slurm::DirectiveWord& word : words_) lines[word.line].push_back(word);
    for (auto& [number, words] : lines) {
      Submission own;
      if (const Checked<> applied = apply_directives(own, words, review_.file); !applied) {
        if (!is_sound) add_refusal(review_, number, "bad_option", applied.error());
        continue;
      }
      for (const Given& given : own.given) check_option(number, given);
      if (!is_sound) std::ignore = apply_options(whole_, own.given);
    }
    const std::vector<Given> variables = scan_variables(Sbatch);
    for (const Given& given : variables) {
      const auto set = settings_.find(given.option->name);
      if (set == settings_.end() || set->second.value == given.value) continue;
      review_.add(set->second.line, "overridden",
                  fmt::format("a variable in your environment sets --{} to '{:.60}', and wins",
                              given.option->name, given.value),
                  "unset it; `env | grep ^SBATCH_` shows which");
    }
    const auto spec = apply_options(whole_, variables).and_then([&] { return job(); });
    if (!spec) return add_refusal(review_, 0, "refused", spec.error());
    check_on_cluster(review_, *spec, settings_["time"].line);
  }

 private:
  struct Setting {
    std::size_t line = 0;
    std::string value;
  };

  void check_option(std::size_t line, const Given& given) {
    const SubmitOption& option = *given.option;
    const std::string_view name = option.name;
    const Setting earlier = std::exchange(settings_[name], {line, std::string{given.value}});
    if (earlier.line != 0 && earlier.value != given.value &&
        !contains(split("gres mail-type container-mounts container-env", ' '), name))
      review_.add(earlier.line, "overridden",
                  fmt::format("--{} is given again on line {}, which wins", name, line), "keep one");
    const auto is_harmless = [&](const std::string& part) {
      return contains(split(option.harmless, ' '), part);
    };
    if (option.handling == Handling::NoEffect &&
        (given.value.empty() || !std::ranges::all_of(split_list(lower_case(given.value)), is_harmless)))
      review_.add(line, "no_effect", fmt::format("--{} has no effect in Gangway", name),
                  "remove it, unless the script is for Slurm too");
    const auto megabytes = name.starts_with("mem") ? parse_number<std::uint32_t>(given.value).value_or(0) : 0;
    if (megabytes > 0 && megabytes < kFewMegabytes)
      review_.add(line, "units", fmt::format("--{}={} asks for megabytes", name, megabytes),
                  fmt::format("write {0}G, or {0}M if that is meant", megabytes));
  }

  [[nodiscard]] Checked<JobSpec> job() const {
    std::string command = "sbatch";
    char* line = command.data();
    auto shape = shape_of(whole_);
    if (!shape) return refuse(shape.error());
    auto program = program_of(whole_, {&line, 1});
    if (!program) return refuse(program.error());
    auto spec = job_of(whole_, std::move(*shape), std::move(*program));
    if (spec && spec->name.empty()) spec->name = base_name(review_.file);
    return spec;
  }

  Review& review_;
  Words words_;
  Submission whole_;
  std::map<std::string_view, Setting> settings_;
};

}  // namespace

void check_slurm(Review& review) {
  auto directives = slurm::read_directives(review.text);
  if (!directives) return review.add_open_quote(directives.error().problem, directives.error().fix);
  check_words(review, directives->words);
  for (const slurm::DirectiveWord& word : directives->words) check_spelling(review, word);
  SlurmReview{review, std::move(directives->words)}.run();
}

}  // namespace gangway::cli
