#include "dialect/slurm/foreign_directives.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>

#include "base/text.h"

namespace gangway::slurm {
namespace {

class Translation {
 public:
  ForeignDirectives result;
  std::size_t line = 0;

  template <class Value>
  void add(std::string_view option, const Value& value) {
    result.options.push_back({fmt::format("--{}={}", option, value), line});
  }
  void add(std::string_view flag) { result.options.push_back({fmt::format("--{}", flag), line}); }
  void ignore(std::string text) { result.ignored.push_back({std::move(text), line}); }
};

struct Letter {
  char letter;
  bool takes_value;
  // sbatch's option of the same meaning.
  std::string_view option;
  // Used where there is none. With neither, the letter is ignored.
  void (*translate)(Translation&, std::string_view value) = nullptr;
};

std::pair<std::string_view, std::string_view> name_and_value(std::string_view text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string_view::npos) return {text, ""};
  return {text.substr(0, equals), text.substr(equals + 1)};
}

std::uint64_t count_in(std::string_view text) { return parse_number<std::uint32_t>(text).value_or(0); }

// "2:ppn=4+n7": counts or names of nodes, each with its properties.
void translate_nodes(Translation& out, std::string_view value) {
  std::uint64_t nodes = 0;
  std::uint64_t tasks = 0;
  std::vector<std::string> hosts;
  for (const std::string_view part : split(value, '+')) {
    const auto words = split(part, ':');
    const std::uint64_t count = std::max<std::uint64_t>(count_in(words.front()), 1);
    if (count_in(words.front()) == 0) hosts.emplace_back(words.front());
    nodes += count;
    for (const std::string_view word : std::span{words}.subspan(1)) {
      const auto [name, amount] = name_and_value(word);
      if (name == "ppn") {
        tasks += count * count_in(amount);
      } else {
        out.ignore(std::string{word});
      }
    }
  }
  out.add("nodes", nodes);
  if (tasks != 0) out.add("ntasks", tasks);
  if (!hosts.empty()) out.add("nodelist", join(hosts, ","));
}

void translate_resources(Translation& out, std::string_view list) {
  constexpr auto kSame = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"walltime", "time"},
      {"cput", "time"},
      {"pcput", "time"},
      {"mem", "mem"},
      {"file", "tmp"},
      {"nice", "nice"},
      {"ncpus", "mincpus"},
      {"mpiprocs", "ntasks-per-node"},
      {"select", "nodes"},
      {"proc", "constraint"},
  });
  for (const std::string& resource : split_list(list)) {
    std::uint64_t cpus = 0;
    std::uint64_t ranks = 0;
    const auto parts =
        resource.starts_with("select=") ? split(resource, ':') : std::vector<std::string_view>{resource};
    for (const std::string_view part : parts) {
      const auto [name, value] = name_and_value(part);
      if (name == "ncpus") cpus = count_in(value);
      if (name == "mpiprocs") ranks = count_in(value);
      if (const auto* same = std::ranges::find(kSame, name, [](const auto& pair) { return pair.first; });
          same != kSame.end()) {
        out.add(same->second, value);
      } else if (name == "nodes") {
        translate_nodes(out, value);
      } else if (name == "naccelerators") {
        out.add("gres", fmt::format("gpu:{}", value));
      } else {
        out.ignore(std::string{part});
      }
    }
    if (ranks != 0 && cpus > ranks && cpus % ranks == 0) out.add("cpus-per-task", cpus / ranks);
  }
}

void translate_mail(Translation& out, std::string_view letters) {
  std::vector<std::string> events;
  if (contains(letters, 'b')) events.emplace_back("BEGIN");
  if (contains(letters, 'e')) events.emplace_back("END");
  if (contains(letters, 'a')) events.emplace_back("FAIL");
  out.add("mail-type", events.empty() ? "NONE" : join(events, ","));
}

void translate_attribute(Translation& out, std::string_view attribute) {
  const auto [name, value] = name_and_value(attribute);
  name == "depend" ? out.add("dependency", value) : out.ignore(fmt::format("-W {}", attribute));
}

constexpr auto kPbsLetters = std::to_array<Letter>({
    {'a', true, "begin"},
    {'A', true, "account"},
    {'c', true},
    {'C', true},
    {'e', true, "error"},
    {'h', false, "hold"},
    {'I', false},
    {'j', true},
    {'J', true, "array"},
    {'k', true},
    {'l', true, "", translate_resources},
    {'m', true, "", translate_mail},
    {'M', true, "mail-user"},
    {'N', true, "job-name"},
    {'o', true, "output"},
    {'p', true, "nice"},
    {'q', true, "partition"},
    {'r', true},
    {'S', true},
    {'t', true, "array"},
    {'u', true},
    {'v', true, "",
     [](Translation& out, std::string_view list) { out.add("export", fmt::format("ALL,{}", list)); }},
    {'V', false, "", [](Translation&, std::string_view) {}},
    {'W', true, "", translate_attribute},
    {'z', false},
});

// LSF writes a limit as [HOURS:]MINUTES.
void translate_run_limit(Translation& out, std::string_view limit) {
  out.add("time", fmt::format("{}{}", limit, contains(limit, ':') ? ":00" : ""));
}

constexpr auto kLsfLetters = std::to_array<Letter>({
    {'c', true, "chdir"},
    {'e', true, "error"},
    {'J', true, "job-name"},
    {'m', true, "nodelist"},
    {'M', true, "mem-per-cpu"},
    {'n', true, "",
     [](Translation& out, std::string_view range) { out.add("ntasks", split(range, ',').back()); }},
    {'o', true, "output"},
    {'q', true, "partition"},
    {'W', true, "", translate_run_limit},
    {'x', false, "exclusive"},
});

Result<> translate(Translation& out, const std::vector<DirectiveWord>& words,
                   std::span<const Letter> letters) {
  for (auto word = words.begin(); word != words.end(); ++word) {
    const std::string_view text = word->text;
    out.line = word->line;
    const auto fix = [&] { return fmt::format("correct '{}' on line {}", text, out.line); };
    if (text.size() < 2 || text.front() != '-') {
      return fail(Fault::Invalid, fmt::format("Invalid argument: {}", text), fix());
    }
    const auto letter = std::ranges::find(letters, text[1], &Letter::letter);
    const bool takes_next = letter != letters.end() && letter->takes_value && text.size() == 2;
    if (letter == letters.end() || (takes_next && word + 1 == words.end())) {
      return fail(Fault::Invalid, fmt::format("Unrecognized command line parameter {}", text), fix());
    }
    const std::string_view value = takes_next ? std::string_view{(++word)->text} : text.substr(2);
    if (letter->translate != nullptr) {
      letter->translate(out, value);
    } else if (letter->option.empty()) {
      out.ignore(std::string{trim(fmt::format("-{} {}", letter->letter, value))});
    } else {
      letter->takes_value ? out.add(letter->option, value) : out.add(letter->option);
    }
  }
  return {};
}

}  // namespace

Result<ForeignDirectives> translate_foreign_directives(std::string_view script) {
  Translation out;
  const auto read = [&](std::string_view prefix, std::span<const Letter> letters) -> Result<> {
    const auto words = read_foreign_directives(script, prefix);
    return words ? translate(out, *words, letters) : fail(words.error());
  };
  return read("#BSUB", kLsfLetters).and_then([&] { return read("#PBS", kPbsLetters); }).map([&] {
    return std::move(out.result);
  });
}

}  // namespace gangway::slurm
