#include "dialect/slurm/binding_syntax.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>
#include <span>

#include "base/text.h"

namespace gangway::slurm {
namespace {

using Kind = Binding::Kind;

// More tasks, and higher numbers, than any node has.
constexpr std::size_t kMostEntries = 65536;

// What follows a word's colon.
enum class Operand : std::uint8_t { None, Map, Mask, Count };

struct BindingWord {
  // Between '|'.
  std::string_view spellings;
  Kind kind = Kind::NotGiven;
  Operand operand = Operand::None;
  bool Binding::* flag = nullptr;
};

constexpr auto kCpuWords = std::to_array<BindingWord>({
    {"quiet|q"},
    {"verbose|v", Kind::NotGiven, Operand::None, &Binding::is_verbose},
    {"none|no", Kind::None},
    {"threads|thread", Kind::Threads},
    {"cores|core", Kind::Cores},
    {"sockets|socket", Kind::Sockets},
    {"ldoms|ldom", Kind::Domains},
    {"boards", Kind::None},
    {"rank", Kind::Rank},
    {"map_cpu", Kind::Listed, Operand::Map},
    {"mask_cpu", Kind::Listed, Operand::Mask},
    {"rank_ldom", Kind::DomainByRank},
    {"map_ldom", Kind::ListedDomains, Operand::Map},
    {"mask_ldom", Kind::ListedDomains, Operand::Mask},
});

constexpr auto kMemoryWords = std::to_array<BindingWord>({
    {"quiet|q|sort|nosort"},
    {"verbose|v", Kind::NotGiven, Operand::None, &Binding::is_verbose},
    {"prefer|p", Kind::NotGiven, Operand::None, &Binding::only_prefers},
    {"none|no", Kind::None},
    {"local", Kind::Closest},
    {"rank", Kind::Rank},
    {"map_mem", Kind::Listed, Operand::Map},
    {"mask_mem", Kind::Listed, Operand::Mask},
});

constexpr auto kGpuWords = std::to_array<BindingWord>({
    {"verbose", Kind::NotGiven, Operand::None, &Binding::is_verbose},
    {"none", Kind::None},
    {"closest", Kind::Closest},
    {"single", Kind::TasksPerGpu, Operand::Count},
    {"per_task", Kind::GpusPerTask, Operand::Count},
    {"map_gpu", Kind::Listed, Operand::Map},
    {"mask_gpu", Kind::Listed, Operand::Mask},
});

std::optional<std::uint32_t> hexadecimal(std::string_view digits) {
  std::uint32_t value = 0;
  const auto [stop, failure] = std::from_chars(digits.data(), digits.data() + digits.size(), value, 16);
  return failure == std::errc{} && stop == digits.data() + digits.size() ? std::optional{value}
                                                                         : std::nullopt;
}

// `text` is in lower case.
std::optional<IndexSet> parse_members(std::string_view text, Operand operand) {
  const bool has_prefix = text.starts_with("0x");
  if (has_prefix) text.remove_prefix(2);
  if (operand == Operand::Map) {
    const auto id = has_prefix ? hexadecimal(text) : parse_number<std::uint32_t>(text);
    return id && *id < kMostEntries ? std::optional{IndexSet{*id}} : std::nullopt;
  }
  if (text.empty() || text.size() * 4 > kMostEntries) return std::nullopt;
  IndexSet members;
  for (std::uint32_t place = 0; place < text.size(); ++place) {
    const auto digit = hexadecimal(text.substr(text.size() - 1 - place, 1));
    if (!digit) return std::nullopt;
    for (std::uint32_t bit = 0; bit < 4; ++bit) {
      if ((*digit >> bit & 1U) != 0) members.insert(place * 4 + bit);
    }
  }
  return members;
}

// "3", or "0xF*4" for four tasks.
bool add_entry(Binding& binding, std::string_view text, Operand operand) {
  if (operand == Operand::Count) {
    binding.count = parse_number<std::uint32_t>(text).value_or(0);
    return binding.count != 0;
  }
  const std::size_t star = text.find('*');
  const std::size_t times =
      star == std::string_view::npos ? 1 : parse_number<std::uint32_t>(text.substr(star + 1)).value_or(0);
  const std::optional<IndexSet> members = parse_members(text.substr(0, star), operand);
  if (!members || times == 0 || binding.list.size() + times > kMostEntries) return false;
  binding.list.insert(binding.list.end(), times, *members);
  return true;
}

std::string_view example_of(Operand operand) {
  return operand == Operand::Map ? "0,2,4*2" : operand == Operand::Mask ? "0x3,0xC*2" : "2";
}

std::string_view first_spelling(const BindingWord& word) {
  return word.spellings.substr(0, word.spellings.find('|'));
}

tl::unexpected<Error> unknown(const std::string& typed, std::span<const BindingWord> words) {
  std::vector<std::string> names;
  for (const BindingWord& word : words) names.emplace_back(first_spelling(word));
  return fail({.place = typed, .problem = "it is no way to bind", .fix = "use one of " + join(names, ", ")});
}

Result<Binding> parse_binding(std::string_view text, std::span<const BindingWord> words) {
  Binding binding;
  // The last word, while entries may follow it.
  const BindingWord* listing = nullptr;
  for (const std::string& typed : split_list(text)) {
    const std::string item = lower_case(typed);
    const std::size_t colon = std::min(item.find_first_of(":="), item.size());
    const auto word = std::ranges::find_if(words, [&](const BindingWord& one) {
      return contains(split(one.spellings, '|'), item.substr(0, colon));
    });
    std::string_view entry = item;
    if (word != words.end()) {
      if (word->flag != nullptr) binding.*word->flag = true;
      if (word->kind != Kind::NotGiven) {
        binding.kind = word->kind;
        binding.list.clear();
      }
      listing = word->operand == Operand::None ? nullptr : &*word;
      if (listing == nullptr) continue;
      // As under Slurm, "single" alone is one task for each GPU.
      entry = colon < item.size() ? entry.substr(colon + 1) : word->kind == Kind::TasksPerGpu ? "1" : "";
    }
    if (listing == nullptr) return unknown(typed, words);
    if (!add_entry(binding, entry, listing->operand)) {
      return fail({.place = typed,
                   .problem = "a number is missing or wrong",
                   .fix = fmt::format("write it like {}:{}", first_spelling(*listing),
                                      example_of(listing->operand))});
    }
  }
  return binding;
}

}  // namespace

Result<Binding> parse_cpu_binding(std::string_view text) { return parse_binding(text, kCpuWords); }
Result<Binding> parse_memory_binding(std::string_view text) { return parse_binding(text, kMemoryWords); }
Result<Binding> parse_gpu_binding(std::string_view text) { return parse_binding(text, kGpuWords); }

std::string mask_text(const IndexSet& members, std::size_t digits) {
  std::vector<unsigned> values(std::max<std::size_t>(digits, members.empty() ? 1 : members.back() / 4 + 1));
  members.for_each([&](IndexSet::Index bit) { values[values.size() - 1 - bit / 4] |= 1U << (bit % 4); });
  std::string text = "0x";
  for (const unsigned value : values) text += fmt::format("{:X}", value);
  return text;
}

std::uint32_t threads_asked(std::string_view hint, std::string_view threads_per_core) {
  if (!threads_per_core.empty()) return parse_number<std::uint32_t>(trim(threads_per_core)).value_or(0);
  const std::vector<std::string> hints = split_list(lower_case(hint));
  return hints.empty() || contains(hints, "multithread") ? 0 : 1;
}

std::uint32_t threads_asked(const DialectRecord& record) {
  return threads_asked(record.find("hint").value_or(""), record.find("threads-per-core").value_or(""));
}

std::uint32_t cpu_factor(const DialectRecord& record) {
  return std::max(parse_number<std::uint32_t>(record.find(kCpuFactorKey).value_or("")).value_or(1), 1U);
}

}  // namespace gangway::slurm
