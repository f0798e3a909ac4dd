// PartitionName lines.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/host_list.h"
#include "base/text.h"
#include "dialect/slurm/memory_syntax.h"
#include "dialect/slurm/time_syntax.h"
#include "importer/slurm/parts.h"
#include "model/policy_syntax.h"

namespace gangway::importer {
namespace {

using enum Verdict;

constexpr std::string_view kNoLimit = "0 UNLIMITED INFINITE NONE -1";
constexpr auto kRules = std::to_array<Rule>({
    {"DefMemPerNode DefMemPerGPU DefCpuPerGPU", Unsupported, "set its default_memory_per_cpu", kNoLimit},
    {"MaxMemPerNode MaxMemPerCPU MaxCPUsPerNode MaxCPUsPerSocket", Unsupported,
     "limits are on a whole job, with widest_job, or on all its jobs, with at_once", kNoLimit},
    {"AllocNodes", Unsupported, "jobs may come from any host", "ALL"},
    {"LLN", Unsupported, "the fullest node is used first"},
    {"Hidden", Unsupported, "everyone sees all partitions"},
    {"Alternate", Unsupported, "give it routes instead"},
    {"OverTimeLimit", Unsupported, "a job ends at its limit, after kill_grace"},
    {"Suspend* Resume* PowerDownOnIdle", Unsupported, "Gangway does not manage nodes' power",
     "no 0 -1 INFINITE"},
    {"DisableRootJobs ReqResv CpuBind SelectTypeParameters ExclusiveTopo Topology", Unsupported,
     "Gangway has nothing like it"},
});

Result<PartitionState> parse_state(std::string_view text) {
  return parse_choice(text, "a state", {"up", "down", "drain", "inactive"}).map([](std::size_t place) {
    return static_cast<PartitionState>(place);
  });
}

Result<std::uint32_t> parse_node_count(std::string_view text) {
  if (matches(text, kNoLimit)) return 0;
  if (!matches(text, "*k")) return parse_whole_number(text);
  return parse_whole_number(text.substr(0, text.size() - 1)).map([](std::uint32_t count) {
    return count * 1024;
  });
}

Result<Bytes> parse_default_memory(std::string_view text) {
  return matches(text, kNoLimit) ? Bytes{} : slurm::parse_memory(text);
}

// Slurm's weight for memory is for a MiB unless a unit follows, and Gangway's for a GiB.
Result<Rate> parse_rate(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, '=');
  std::string_view figure = parts.back();
  const std::size_t unit =
      figure.empty() ? std::string::npos : std::string_view{"KMGT"}.find(upper_case(figure).back());
  if (unit != std::string::npos) figure.remove_suffix(1);
  const auto weight = parse_number<double>(figure);
  const auto resource = parse_resource(parts.front().substr(parts.front().find('/') + 1));
  const double scale = resource == kMemory
                           ? std::pow(1024.0, 2.0 - static_cast<double>(unit == std::string::npos ? 1 : unit))
                           : 1;
  if (parts.size() != 2 || !resource || !weight || !(*weight >= 0 && *weight * scale <= 1e6))
    return fail(Fault::Invalid, fmt::format("'{:.60}' is not a weight", text),
                "write it like CPU=1.0,Mem=0.25G,GRES/gpu=2");
  return Rate{*resource, std::llround(*weight * scale * 1000)};
}

class PartitionReader {
 public:
  PartitionReader(SlurmSite& slurm, Record& line, Partition usual)
      : slurm_{slurm}, policy_{slurm.site.policy}, line_{line}, partition_{std::move(usual)} {}

  Partition read() && {
    line_.carry("Default", parse_switch, partition_.is_default, "partitions[].default");
    line_.carry("State", parse_state, partition_.state, "partitions[].state");
    line_.carry("MaxTime", slurm::parse_time_limit, partition_.max_time, "partitions[].max_time");
    if (line_.has("DefaultTime", "NONE")) line_.take("DefaultTime")->needless("it is not set");
    line_.carry("DefaultTime", slurm::parse_time_limit, partition_.default_time, "partitions[].default_time");
    if (line_.has("MaxNodes", "0")) close(*line_.take("MaxNodes"), "its jobs may have no node");
    line_.carry("MaxNodes", parse_node_count, partition_.max_nodes, "partitions[].max_nodes");
    if (line_.find("DefMemPerNode") != nullptr && !line_.has("DefMemPerNode", kNoLimit))
      partition_.default_memory_per_cpu = {};
    line_.carry("DefMemPerCPU", parse_default_memory, partition_.default_memory_per_cpu,
                "partitions[].default_memory_per_cpu");
    read_class();
    std::uint32_t least = 0;
    line_.carry("MinNodes", parse_node_count, least, "partitions[].narrowest_job");
    if (least > 1)
      set_amount(partition_.narrowest_job, {std::string{kNodes}, Quantity::of(least).thousandths});
    read_nodes();
    read_sharing();
    read_rank();
    read_access();
    read_billing();
    line_.judge_rest(kRules);
    return std::move(partition_);
  }

 private:
  // An empty list would mean all to Gangway.
  void close(Setting& cause, std::string_view why) {
    partition_.state = PartitionState::Inactive;
    cause.carry("partitions[].state", fmt::format("{}, so it is inactive", why));
    slurm_.site.remarks["partitions/" + partition_.name] += fmt::format(" It is inactive: {}.", why);
  }

  void read_nodes() {
    Setting* list = line_.take("Nodes");
    if (list == nullptr) return close(*line_.head, "it has no nodes");
    list->carry("partitions[].nodes");
    if (list->is("ALL")) return;
    for (const std::string& name :
         trim(list->value).empty() ? Names{} : list->read(expand_host_list).value_or(Names{})) {
      const auto set = slurm_.node_sets.find(name);
      const Names own = set == slurm_.node_sets.end() ? Names{name} : set->second;
      partition_.nodes.insert(partition_.nodes.end(), own.begin(), own.end());
    }
    partition_.nodes = sorted_hosts(std::move(partition_.nodes));
    if (partition_.nodes.empty()) close(*list, "it has no nodes");
  }

  void read_sharing() {
    bool is_private = false;
    line_.carry("ExclusiveUser", parse_switch, is_private, "partitions[].sharing");
    if (is_private && partition_.sharing == Sharing::Shared) partition_.sharing = Sharing::SameUser;
    Setting* sharing = line_.take("OverSubscribe Shared");
    if (sharing == nullptr) return;
    if (sharing->is("EXCLUSIVE")) partition_.sharing = Sharing::Exclusive;
    sharing->is("EXCLUSIVE NO FORCE:1 YES:1") ? sharing->carry("partitions[].sharing")
                                              : sharing->unsupported("jobs never share a CPU");
  }

  void read_rank() {
    std::uint32_t tier = 1;
    line_.carry("PriorityTier Priority", parse_whole_number, tier, "partitions[].tier");
    partition_.tier = static_cast<std::int32_t>(tier) - 1;
    if (Setting* factor = line_.take("PriorityJobFactor")) {
      slurm_.weighs_partitions
          ? factor->unsupported("a partition gives no credit; with a higher tier its jobs always go first")
          : factor->needless("Slurm gave it no weight");
    }
    if (slurm_.displacer == Displacer::Partitions)
      line_.carry("PreemptMode", parse_preempt_mode, partition_.when_preempted,
                  "partitions[].when_preempted");
    if (Setting* mode = line_.take("PreemptMode")) mode->needless("Slurm did not preempt by partition");
    if (Setting* grace = line_.take("GraceTime")) {
      if (const auto length = grace->read(parse_seconds)) carry_grace(slurm_, *grace, *length);
    }
  }

  // `is_barred` says whether a list of those denied keeps one of the known ones out.
  template <class Named, class IsBarred>
  void read_list(std::string_view kind, const std::vector<Named>& known, Names& allowed,
                 std::string_view target, std::string_view option, const IsBarred& is_barred) {
    Setting* allow = line_.take(fmt::format("Allow{}", kind));
    Setting* deny = line_.take(fmt::format("Deny{}", kind));
    if (allow != nullptr && (allow->is("ALL") || allow->value.empty()))
      std::exchange(allow, nullptr)->carry(target);
    if (allow != nullptr && deny != nullptr)
      deny->needless("Slurm ignores it beside a list of those allowed");
    Setting* list = allow != nullptr ? allow : deny;
    if (list == nullptr) return;
    const auto names = list->read(parse_caseless_names);
    if (!names) return close(*list, "its access list could not be read");
    if (list == deny && known.empty())
      return list->unsupported(fmt::format("the others are not known; add {}", option));
    if (list == allow) {
      allowed = *names;
      std::erase_if(allowed, [&](const std::string& name) {
        return !known.empty() && find_named(known, name) == nullptr;
      });
    } else {
      for (const Named& one : known) {
        if (!is_barred(one, *names)) allowed.push_back(one.name);
      }
    }
    list->carry(target, list == deny ? "the others are listed, so add new ones to the list" : "");
    if (allowed.empty()) close(*list, "it admits none that exists");
  }

  [[nodiscard]] bool is_within(std::string_view name, std::string_view top) const {
    for (const Account* account = find_named(policy_.accounts, name); account != nullptr && name != top;) {
      name = account->parent;
      account = find_named(policy_.accounts, name);
    }
    return name == top || top == kRootAccount;
  }

  void read_access() {
    if (Setting* groups = line_.take("AllowGroups")) {
      for (const std::string& group : groups->is("ALL") ? Names{} : trimmed_list(groups->value))
        partition_.users.push_back('@' + group);
      groups->carry("partitions[].users");
    }
    bool is_roots = false;
    line_.carry("RootOnly", parse_switch, is_roots, "partitions[].users");
    if (is_roots) partition_.users = {"root"};
    // An account on Gangway's list admits those below it too.
    Setting* allowed = line_.find("AllowAccounts");
    read_list("Accounts", policy_.accounts, partition_.accounts, "partitions[].accounts", "--dump",
              [&](const Account& account, const Names& denied) {
                const auto is_above = [&](const auto& name) { return is_within(name, account.name); };
                const auto is_below = [&](const auto& name) { return is_within(account.name, name); };
                if (std::ranges::any_of(denied, is_below)) return true;
                if (std::ranges::none_of(denied, is_above)) return false;
                if (!account.members.empty() && account.name != kRootAccount)
                  shut_out_.push_back(account.name);
                return true;
              });
    const auto is_below_one = [&](const Account& own) { return contains(partition_.accounts, own.parent); };
    if (allowed != nullptr && std::ranges::any_of(policy_.accounts, is_below_one))
      allowed->carry("partitions[].accounts",
                     "it admits the accounts below these too, which Slurm 22.05 did not");
    if (!shut_out_.empty()) {
      slurm_.site.ledger.add(line_.head->place, line_.head->subject, "DenyAccounts")
          .unsupported("it also keeps out the users of the accounts above those denied: " +
                       join(shut_out_, ", "));
    }
    read_list("Qos", policy_.priority_classes, partition_.priority_classes, "partitions[].priority_classes",
              "--qos",
              [](const PriorityClass& own, const Names& denied) { return contains(denied, own.name); });
  }

  void read_class() {
    Setting* name = line_.take("QOS");
    if (name == nullptr) return;
    if (name->value.empty() || name->is("N/A")) return name->needless("it is not set");
    const PriorityClass* own = find_named(policy_.priority_classes, lower_case(name->value));
    if (own == nullptr) return name->unsupported("that QOS was not given; add --qos");
    partition_.limits = own->limits;
    partition_.each_user = own->each_user;
    name->carry("partitions[].limits",
                "its limits are copied, and hold as well as those of a job's own class");
    if (const auto least = slurm_.least_sizes.find(own->name); least != slurm_.least_sizes.end()) {
      least->second->verdict.reset();
      carry_amounts(slurm_, *least->second, partition_.narrowest_job, "partitions[].narrowest_job");
    }
  }

  void read_billing() {
    Setting* weights = line_.take("TRESBillingWeights");
    if (weights == nullptr) return;
    weights->carry("partitions[].billing");
    for (const std::string& part : trimmed_list(weights->value)) {
      if (matches(part, "bb/* energy=* vmem=* pages=* fs/* ic/* license/*@*")) {
        weights->unsupported(fmt::format("{} is not billed; the rest is carried over", split(part, '=')[0]));
      } else if (auto rate = parse_rate(part); !rate) {
        weights->unreadable(rate.error());
      } else if (std::ranges::count(partition_.billing, rate->resource, &Rate::resource) == 0) {
        partition_.billing.push_back(std::move(*rate));
      }
    }
  }

  SlurmSite& slurm_;
  const Policy& policy_;
  Record& line_;
  Partition partition_;
  Names shut_out_;
};

}  // namespace

void import_slurm_partitions(SlurmSite& slurm) {
  Record& cluster = slurm.conf.cluster;
  Partition usual;
  cluster.carry("DefMemPerCPU", parse_default_memory, usual.default_memory_per_cpu,
                "partitions[].default_memory_per_cpu");
  if (Setting* type = cluster.take("SelectType")) {
    if (type->is("*linear")) usual.sharing = Sharing::Exclusive;
    type->carry("partitions[].sharing");
  }
  std::vector<Partition> partitions;
  for (Record* line : slurm.conf.all("PartitionName")) {
    const auto name = parse_name(line->name);
    if (!name || find_named(partitions, *name) != nullptr) {
      line->judge_all(Unsupported, name ? "an earlier line defines this partition" : name.error().text());
      continue;
    }
    usual.name = *name;
    line->head->carry("partitions[].name");
    slurm.site.remarks["partitions/" + *name] = fmt::format("From {}.", line->head->place);
    partitions.push_back(PartitionReader{slurm, *line, usual}.read());
  }
  finish_partitions(slurm.site, std::move(partitions));
}

}  // namespace gangway::importer
