#include "agent/compute_node.h"

#include <spdlog/spdlog.h>

#include "agent/login_plan.h"
#include "os/paths.h"
#include "wire/codec.h"

namespace gangway::agent {

ComputeNode::ComputeNode(net::Loop& loop, const Options& options, std::string stream_address, Uplink& uplink,
                         std::function<void(const Error&)> on_fault)
    : uplink_{uplink},
      machine_{loop, options},
      site_{.node = options.name,
            .command_socket = options.directory.command_socket(),
            .command_directory = os::program_directory().value_or(""),
            .spool = options.directory.spool(options.name),
            .cluster_tag = options.cluster_tag,
            .machine = &machine_},
      stream_address_{std::move(stream_address)},
      operators_path_{os::KeeperPaths{options.directory, options.name}.operators},
      keeper_{loop,
              options,
              {.on_inventory = [this](wire::Inventory inventory) { begin(std::move(inventory)); },
               .on_exit = [this](StepExited exit) { steps_.record(std::move(exit)); },
               .on_unkillable = [this](const wire::Unkillable& stuck) { health_.note(stuck); },
               .on_lost = [this] { lose_keeper(); },
               .on_cannot_start = std::move(on_fault)}},
      health_{loop, machine_, site_, [this](const std::string& fault) { report_health(fault); }},
      steps_{loop, keeper_, machine_, health_, site_, [this](const StepExited& exit) { send(exit); }},
      roller_{loop,
              health_,
              site_,
              site_.spool,
              options.directory.log("roll-" + options.name),
              [this](const Rolled& news) { send(news); }} {
  steps_.on_user_waits([this](std::vector<StepKey> steps) { uplink_.tell_user_waits(std::move(steps)); });
  machine_.send_samples_to([this](const wire::ToKeeper& samples) { keeper_.send(samples); });
  machine_.tell_of_strays([this] { send(NodeStrays{machine_.strays()}); });
}

void ComputeNode::begin(wire::Inventory inventory) {
  spdlog::info("the keeper has {} steps running and {} exits to report", inventory.running.size(),
               inventory.exited.size());
  machine_.keeper_found(inventory);
  described_by_.clear();
  steps_.start_from(std::move(inventory));
  uplink_.connect();
}

void ComputeNode::lose_keeper() {
  spdlog::warn("the keeper has gone");
  steps_.drop_waiting();
  uplink_.disconnect();
}

Result<> ComputeNode::describe(const NodeRules& rules) {
  std::string encoded = wire::encode(wire::ToAgent{wire::Settings{.rules = rules}});
  if (encoded == described_by_) return {};
  return machine_.describe(rules).map([&](NodeSpec spec) {
    described_by_ = std::move(encoded);
    spec_ = std::move(spec);
    spec_.checks_health = true;
    spec_.stream_address = stream_address_;
    site_.rules = rules;
    site_.has_gpus = spec_.capacity.devices_of(kGpu) != Quantity{};
    health_.check(true);
  });
}

void ComputeNode::adopt(const NodeRules& rules, bool must_greet) {
  if (const Result<> recorded = record_operators(operators_path_, rules.operators); !recorded)
    spdlog::error("pam_gangway will not know the operators: {}", recorded.error().text());
  const NodeSpec before = spec_;
  steps_.refresh_users();
  is_about_to_greet_ = must_greet;
  const Result<> described = describe(rules);
  is_about_to_greet_ = false;
  if (!described) return uplink_.withdraw(described.error());
  if (must_greet) {
    spec_.strays = machine_.strays();
    send(wire::Greeting{.report = steps_.report(spec_)});
    if (const auto& fault = health_.last_result()) send(NodeHealth{*fault});
  } else if (spec_.capacity != before.capacity || spec_.unenforced != before.unenforced) {
    uplink_.connect();
  }
}

void ComputeNode::obey(wire::Order order) {
  if (const auto* roll = std::get_if<RollNode>(&order.order)) return roller_.obey(*roll);
  steps_.obey(std::move(order));
}

void ComputeNode::report_health(const std::string& fault) {
  if (std::exchange(logged_fault_, fault) != fault)
    fault.empty() ? spdlog::info("the health check passes")
                  : spdlog::warn("the health check fails: {}", fault);
  send(NodeHealth{fault});
}

void ComputeNode::send(const wire::FromAgent& message) {
  if (!is_about_to_greet_) uplink_.send(message);
}

}  // namespace gangway::agent
