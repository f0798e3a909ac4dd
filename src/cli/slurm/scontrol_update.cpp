// `update`, `create` and `delete`: which object is meant, and the changes to nodes.

#include <fmt/core.h>

#include <array>

#include "base/host_list.h"
#include "base/text.h"
#include "cli/slurm/scontrol_commands.h"

namespace gangway::cli::scontrol {
namespace {

enum class Object : std::uint8_t { Node, Partition, Reservation, Step, Job };

struct ObjectKey {
  Keyword keyword;
  Object object;
};

// A key further up wins, since a job has a Partition= and a partition has Nodes=.
constexpr auto kObjectKeys = std::to_array<ObjectKey>({
    {{"JobId", 3}, Object::Job},
    {{"JobName", 4}, Object::Job},
    {{"StepId", 4}, Object::Step},
    {{"ReservationName", 3}, Object::Reservation},
    {{"NodeName", 3}, Object::Node},
    {{"PartitionName", 3}, Object::Partition},
});

std::optional<Object> object_of(Words words) {
  for (const ObjectKey& key : kObjectKeys) {
    for (const std::string& word : words) {
      if (key.keyword.matches(Setting{word}.key)) return key.object;
    }
  }
  return std::nullopt;
}

// "job 12" means "job=12".
std::vector<std::string> with_first_joined(Words words) {
  std::vector<std::string> joined{words.begin(), words.end()};
  if (joined.size() > 1 && !Setting{joined[0]}.value && !Setting{joined[1]}.value) {
    joined[1] = joined[0] + '=' + joined[1];
    joined.erase(joined.begin());
  }
  return joined;
}

struct NodeStateName {
  Keyword keyword;
  // Empty for a state that Gangway's nodes do not have.
  std::optional<NodeAction> action;
};

constexpr auto kNodeStates = std::to_array<NodeStateName>({
    {{"DRAIN", 3}, NodeAction::Drain},
    {{"DRAINED", 6}, NodeAction::Drain},
    {{"FAIL", 3}, NodeAction::Drain},
    {{"UNDRAIN", 3}, NodeAction::Undrain},
    {{"DOWN", 3}, NodeAction::Down},
    {{"RESUME", 3}, NodeAction::Resume},
    {{"IDLE", 3}, NodeAction::Resume},
    {{"NORESP", 3}},
    {{"FUTURE", 3}},
    {{"CANCEL_REBOOT", 3}, NodeAction::CancelRoll},
    {{"POWER_UP", 7}},
    {{"POWER_DOWN_ASAP", 7}},
    {{"POWER_DOWN_FORCE", 12}},
});

bool read_node_state(Session& session, const std::string& word, ControlNodes& change) {
  const NodeStateName* state = find_keyword(kNodeStates, *Setting{word}.value);
  if (state == nullptr) {
    session.complain(
        fmt::format("Invalid input: {}\nRequest aborted\n"
                    "Valid states are: NoResp DRAIN FAIL FUTURE RESUME POWER_DOWN POWER_UP UNDRAIN\n"
                    "Not all states are valid given a node's prior state",
                    word));
    return false;
  }
  if (!state->action) {
    session.refuse(fmt::format("Gangway does not support {}; use DRAIN, UNDRAIN, DOWN or RESUME", word));
    return false;
  }
  change.action = *state->action;
  return true;
}

bool read_node_names(Session& session, std::string_view list, ControlNodes& change) {
  if (list == "ALL") {
    const auto info = session.describe_cluster("slurm_update error");
    if (!info) return false;
    for (const NodeView& view : info->cluster.nodes) change.nodes.push_back(view.node.spec.name);
    return true;
  }
  const auto names = expand_host_list(list);
  if (names && !names->empty()) {
    change.nodes = *names;
    return true;
  }
  session.complain("slurm_update error", {.fault = Fault::UnknownNode,
                                          .problem = names ? "no node is named" : names.error().text()});
  return false;
}

bool read_node_setting(Session& session, const std::string& word, ControlNodes& change) {
  const auto [key, value] = Setting{word};
  if (value && Keyword{"NodeName", 3}.matches(key)) return read_node_names(session, *value, change);
  if (value && Keyword{"State", 1}.matches(key)) return read_node_state(session, word, change);
  if (value && Keyword{"Reason", 1}.matches(key)) {
    change.reason = *value;
  } else if (value && Keyword{"Comment", 2}.matches(key)) {
    change.comment = *value;
  } else if (Keyword{"Features", 1}.matches(key) || Keyword{"AvailableFeatures", 3}.matches(key) ||
             Keyword{"ActiveFeatures", 3}.matches(key)) {
    session.refuse(
        "a node's features belong to gangway.yaml; edit its labels there and run 'scontrol reconfigure'");
    return false;
  } else {
    abort_request(session, word);
    return false;
  }
  return true;
}

void update_nodes(Session& session, Words words) {
  ControlNodes change;
  for (const std::string& word : words) {
    if (!read_node_setting(session, word, change)) return;
  }
  if (change.action == NodeAction::None && !change.reason && !change.comment)
    return session.complain("No changes specified");
  const bool takes_out = change.action == NodeAction::Drain || change.action == NodeAction::Down;
  if (takes_out && change.reason.value_or("").empty()) {
    return session.complain("You must specify a reason when DOWNING or DRAINING a node. Request denied");
  }
  if (const auto done = session.client.call(std::move(change)); !done)
    session.complain("slurm_update error", done.error());
}

void remove_nodes(Session& session, Words words) {
  if (words.size() > 1) return session.complain("too many arguments for keyword:delete");
  ControlNodes change{.action = NodeAction::Remove};
  if (!read_node_names(session, Setting{words.front()}.value.value_or(""), change)) return;
  if (const auto done = session.client.call(std::move(change)); !done)
    session.complain("delete_node " + words.front(), done.error());
}

void refuse_partition_edit(Session& session) {
  if (const auto info = session.describe_cluster("slurm_update error", false)) {
    session.refuse(fmt::format("partitions belong to {}; edit that file and run 'scontrol reconfigure'",
                               info->config_path));
  }
}

}  // namespace

void abort_request(Session& session, std::string_view word) {
  session.complain(
      fmt::format("{}: {}\nRequest aborted",
                  Setting{word}.value ? "Update of this parameter is not supported" : "Invalid input", word));
}

void update(Session& session, Words words) {
  if (words.empty()) return session.complain("too few arguments for update keyword");
  const std::vector<std::string> settings = with_first_joined(words);
  const std::optional<Object> object = object_of(settings);
  if (!object) {
    return session.complain(
        "No valid entity in update command\n"
        R"(Input line must include "NodeName", "PartitionName", "Reservation", "JobId", or "SlurmctldDebug")");
  }
  switch (*object) {
    case Object::Job: return update_job(session, settings);
    case Object::Node: return update_nodes(session, settings);
    case Object::Partition: return refuse_partition_edit(session);
    case Object::Reservation: return update_reservation(session, settings);
    case Object::Step:
      return session.refuse("Gangway cannot change a step that has started; give srun --time");
  }
}

void create(Session& session, Words words) {
  if (words.empty()) return session.complain("too few arguments for create keyword");
  const std::optional<Object> object = object_of(words);
  if (object == Object::Partition) return refuse_partition_edit(session);
  if (object == Object::Reservation) return create_reservation(session, words);
  if (object == Object::Node)
    return session.refuse("a node joins the cluster when its agent starts; start one there");
  session.refuse("Invalid creation entity: " + words.front());
}

void remove(Session& session, Words words) {
  if (words.empty()) return session.complain("too few arguments for delete keyword");
  const std::vector<std::string> settings = with_first_joined(words);
  if (!Setting{settings.front()}.value)
    return session.refuse("Proper format is 'delete <ENTITY>=<ID>' or 'delete <ENTITY> <ID>'");
  const std::optional<Object> object = object_of(settings);
  if (object == Object::Partition) return refuse_partition_edit(session);
  if (object == Object::Node) return remove_nodes(session, settings);
  if (object == Object::Reservation) return remove_reservation(session, settings.front());
  session.complain("Invalid deletion entity: " + words.front());
}

void reboot(Session& session, Words words) {
  ControlNodes change{.action = NodeAction::Roll};
  for (const std::string& word : words) {
    const auto [key, value] = Setting{word};
    if (value && Keyword{"Reason", 1}.matches(key)) {
      change.comment = *value;
    } else if (value && !(Keyword{"nextstate", 4}.matches(key) && Keyword{"RESUME", 3}.matches(*value))) {
      return session.refuse(fmt::format(
          "Gangway does not support {}; a node that is to stay out of service must be drained first", word));
    } else if (!value && !equal_ignoring_case(word, "ASAP") && !read_node_names(session, word, change)) {
      return;
    }
  }
  if (change.nodes.empty()) return session.refuse("Missing node list. Specify ALL|<NodeList>");
  change.at_once = static_cast<std::uint32_t>(change.nodes.size());
  if (const auto done = session.client.call(std::move(change)); !done)
    session.complain("scontrol: error", done.error());
}

void cancel_reboot(Session& session, Words words) {
  update_nodes(session, std::array<std::string, 2>{"NodeName=" + words.front(), "State=CANCEL_REBOOT"});
}

}  // namespace gangway::cli::scontrol
