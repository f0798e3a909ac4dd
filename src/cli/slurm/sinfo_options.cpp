#include "cli/slurm/sinfo_options.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/host_list.h"
#include "base/text.h"
#include "cli/common/options.h"
#include "cli/slurm/sinfo_fields.h"

namespace gangway::cli {
namespace {

using S = NodeOptions;
using Text = std::string_view;
using slurm::NodeState;
using enum NodeState::Base;

constexpr Text kUsage = "Usage: sinfo [OPTIONS]";

struct StateName {
  Text name;
  // Null for a state of Slurm's that no node is ever in here.
  bool (*holds)(NodeState) = nullptr;
};

// An abbreviation means the first that it fits.
constexpr auto kStates = std::to_array<StateName>({
    {"UNKNOWN"},
    {"DOWN", [](NodeState s) { return s.base == Down; }},
    {"IDLE", [](NodeState s) { return s.base == Idle; }},
    {"ALLOCATED", [](NodeState s) { return s.base == Allocated || s.base == Mixed; }},
    {"MIXED", [](NodeState s) { return s.base == Mixed && !s.drain; }},
    {"DRAIN", [](NodeState s) { return s.drain; }},
    {"DRAINED", [](NodeState s) { return s.drained(); }},
    {"DRAINING", [](NodeState s) { return s.draining(); }},
    {"DRNG", [](NodeState s) { return s.draining(); }},
    {"COMPLETING", [](NodeState s) { return s.completing; }},
    {"NO_RESPOND", [](NodeState s) { return s.not_responding; }},
    {"NOT_RESPONDING", [](NodeState s) { return s.not_responding; }},
    {"BLOCKED"},
    {"CLOUD"},
    {"FUTURE"},
    {"FUTR"},
    {"FAIL"},
    {"INVAL"},
    {"MAINT", [](NodeState s) { return s.maintenance; }},
    {"NPC"},
    {"PERFCTRS"},
    {"PLANNED"},
    {"PLND"},
    {"POWER_DOWN"},
    {"POWERED_DOWN", [](NodeState s) { return s.powered_down; }},
    {"POWERING_DOWN", [](NodeState s) { return s.powering_down; }},
    {"POWERING_UP", [](NodeState s) { return s.powering_up; }},
    {"REBOOT_ISSUED"},
    {"REBOOT_REQUESTED"},
    {"REBOOT^"},
    {"RESERVED", [](NodeState s) { return s.reserved; }},
    {"RESV", [](NodeState s) { return s.reserved; }},
});

tl::unexpected<Error> unknown_state(Text name) {
  print_slurm_error("sinfo", fmt::format("Bad state string: \"{}\"", name));
  return listing_error(
      "valid states: unknown,down,idle,allocated,?,mixed,future,drain,drained,draining,no_respond,reserved,"
      "perfctrs,cloud,completing,powering_down,powered_down,power_down,powering_up,fail,maint,reboot,reboot^,"
      "unknown");
}

std::string node_state_list() {
  std::vector<Text> names;
  for (const StateName& state : kStates) {
    if (state.holds != nullptr) names.push_back(state.name);
  }
  return name_grid(names);
}

template <auto kChosen, auto kOther>
Result<> choose_format(S& settings, Text value) {
  (settings.*kOther).reset();
  return keep_value<kChosen>(settings, value);
}

std::string help_text();

constexpr auto kOptions = std::to_array<Option<S>>({
    {{"partition", 'p', "LIST", "only these partitions"}, keep_value<&S::partitions>},
    {{"partitions", 'p', "LIST"}, keep_value<&S::partitions>},
    {{"nodes", 'n', "HOSTS", "only these nodes"}, keep_value<&S::nodes>},
    {{"states", 't', "LIST",
      "only nodes in one of these states; in all of them with '&'; not in one after '~'"},
     keep_value<&S::states>},
    {{"dead", 'd', "", "only nodes that do not respond"}, switch_on<&S::only_dead>},
    {{"responding", 'r', "", "only nodes that respond"}, switch_on<&S::only_responding>},
    {{"clusters", 'M', "LIST", "only these clusters, or 'all'"}, keep_value<&S::clusters>},
    {{"cluster", 'M', "LIST"}, keep_value<&S::clusters>},
    {{"Node", 'N', "", "a line for each node in each of its partitions"}, switch_on<&S::each_node>},
    {{"summarize", 's', "", "a line for each partition"}, switch_on<&S::summarize>},
    {{"list-reasons", 'R', "", "why nodes are down or drained"}, switch_on<&S::wants_reasons>},
    {{"reservation", 'T', "", "list reservations instead"}, switch_on<&S::wants_reservations>},
    {{"long", 'l', "", "more columns"}, switch_on<&S::is_long>},
    {{"format", 'o', "FORMAT", "columns by letter, as in '%20N %.5c %T'"},
     choose_format<&S::letter_format, &S::named_format>},
    {{"Format", 'O', "FIELDS", "columns by name, as in 'NodeList:30,Gres,GresUsed'"},
     choose_format<&S::named_format, &S::letter_format>},
    {{"exact", 'e', "", "keep nodes of different sizes on different lines"}, switch_on<&S::exact>},
    {{"sort", 'S', "FIELDS", "order by these letters, each descending after a '-'"}, keep_value<&S::sort>},
    {{"noheader", 'h', "", "leave out the headings"}, switch_on<&S::no_header>},
    {{"noconvert", 0, "", "write 1024, not 1K"}, switch_on<&S::no_convert>},
    {{"json", 0, "[PARSER]", "list the nodes as JSON"}, keep_value<&S::json>},
    {{"yaml", 0, "[PARSER]", "the same, which is also YAML"}, keep_value<&S::json>},
    {{"iterate", 'i', "SECONDS", "list again and again"}, keep_value<&S::interval>},
    {{"all", 'a'}, always_so},
    {{"future", 'F'}, always_so},
    {{"hide"}, always_so},
    {{"local"}, always_so},
    {{"federation"}, always_so},
    {{"verbose", 'v', "", "give advice after errors"}, be_verbose},
    {{"helpformat", 0, "", "list the letters of --format"},
     [](S& s, Text) { return answer(s, describe_letters(field_names(node_fields()))); }},
    {{"helpFormat", 0, "", "list the names of --Format"},
     [](S& s, Text) { return answer(s, describe_names(field_names(node_fields()))); }},
    {{"helpstate", 0, "", "list the states"}, [](S& s, Text) { return answer(s, node_state_list()); }},
    {{"version", 'V', "", "show the version"}, answer_version},
    {{"usage"}, [](S& s, Text) { return answer(s, std::string{kUsage} + '\n'); }},
    {{"help", 0, "", "show this text"}, [](S& s, Text) { return answer(s, help_text()); }},
});

std::string help_text() {
  return fmt::format("{}\nLists partitions and nodes.\n\n{}", kUsage, option_help(kOptions));
}

void apply_defaults(S& settings) {
  default_from(settings.clusters, "SLURM_CLUSTERS");
  default_from(settings.partitions, "SINFO_PARTITION");
  default_from(settings.sort, "SINFO_SORT");
  const bool has_layout = settings.summarize || settings.each_node || settings.wants_reasons;
  if (!has_layout && !settings.named_format) default_from(settings.letter_format, "SINFO_FORMAT");
  if (settings.wants_reasons && !settings.states) settings.states = "down,drain";
  if (!settings.sort) settings.sort = settings.each_node ? "N" : "#P,-t";
}

}  // namespace

Result<NodeOptions> read_node_options(int argc, char** argv) {
  NodeOptions settings;
  const auto operands = read_options(argc, argv, kOptions, settings);
  if (settings.answer) return settings;
  if (!operands) return listing_refusal("Try \"sinfo --help\" for more information");
  if (settings.is_long && (settings.letter_format || settings.named_format)) return long_with_format();
  for (const std::string& operand : *operands) {
    advise("sinfo", fmt::format("'{}' is ignored; name partitions with -p and nodes with -n", operand));
  }
  apply_defaults(settings);
  return settings;
}

Result<NodeSelection> NodeSelection::parse(const NodeOptions& options) {
  NodeSelection selection;
  selection.only_dead_ = options.only_dead;
  selection.only_responding_ = options.only_responding;
  if (options.partitions) selection.partitions_ = split_list(*options.partitions);
  if (options.nodes) {
    // Slurm finds no nodes in a faulty list, and does not fail.
    const auto names = expand_host_list(*options.nodes);
    selection.nodes_.emplace();
    names ? selection.nodes_->insert(names->begin(), names->end()) : advise("sinfo", names.error().text());
  }
  if (options.states && !equal_ignoring_case(*options.states, "all")) {
    if (auto read = selection.read_states(*options.states); !read) return fail(read.error());
  }
  return selection;
}

Result<> NodeSelection::read_states(std::string_view list) {
  states_.emplace();
  needs_all_states_ = contains(list, '&');
  for (const std::string& item : split_list(list, needs_all_states_ ? '&' : ',')) {
    const bool negated = item.starts_with('~') || item.starts_with('!');
    const std::string name = upper_case(item.substr(negated ? 1 : 0));
    const auto state =
        std::ranges::find_if(kStates, [&](const StateName& known) { return known.name.starts_with(name); });
    if (name.empty() || state == kStates.end()) return unknown_state(item);
    states_->push_back({state->holds, negated});
  }
  return {};
}

bool NodeSelection::wants(const Partition& partition) const {
  return !partitions_ || contains(*partitions_, partition.name);
}

bool NodeSelection::wants(const NodeView& node) const {
  const NodeState state = slurm::node_state(node);
  if (state.not_responding ? only_responding_ : only_dead_) return false;
  if (nodes_ && !nodes_->contains(node.node.spec.name)) return false;
  if (!states_) return true;
  const auto passes = [&](StateTest test) {
    return (test.holds != nullptr && test.holds(state)) != test.negated;
  };
  return needs_all_states_ ? std::ranges::all_of(*states_, passes) : std::ranges::any_of(*states_, passes);
}

}  // namespace gangway::cli
