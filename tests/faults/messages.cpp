#include "faults/messages.h"

#include "wire/agent_messages.h"
#include "wire/keeper_messages.h"

namespace gangway::faults {
namespace {

bool is_opening(const Socket& to) {
  return to.is_remote && to.owner.part == Part::Controller && to.messages_read == 0;
}

template <class Items, class Key>
std::string labels(const Items& items, Key key) {
  std::string text;
  for (const auto& item : items) text += (text.empty() ? "" : " ") + label(std::invoke(key, item));
  return '[' + text + ']';
}

struct Words {
  std::string operator()(const LaunchStep& order) const { return "launch " + label(order.step.key); }
  std::string operator()(const wire::KeeperLaunch& order) const { return "launch " + label(order.key); }
  std::string operator()(const StopStep& order) const { return "stop " + label(order.key); }
  std::string operator()(const ForgetStep& order) const { return "forget " + label(order.key); }
  std::string operator()(const SignalStep& order) const {
    return fmt::format("signal {} to {}", order.signal, label(order.key));
  }
  std::string operator()(const AdjustStep& order) const {
    return (order.suspended ? "suspend " : "retime ") + label(order.key);
  }
  std::string operator()(const CloseJob& order) const {
    return fmt::format("close {}.{}", number(order.job), order.attempt);
  }
  std::string operator()(const wire::OpenJob& order) const {
    return fmt::format("open {}.{}", number(order.key.job), order.key.attempt);
  }
  std::string operator()(const StepExited& exit) const {
    return fmt::format("exit {} of {}{} {}", exit.exit.shell_code(), label(exit.key),
                       exit.lost ? ", lost" : "", exit.node_fault);
  }
  std::string operator()(const wire::Greeting& greeting) const {
    return fmt::format("report: running {}, exited {}", labels(greeting.report.running, std::identity{}),
                       labels(greeting.report.exited, &StepExited::key));
  }
  std::string operator()(const wire::Inventory& kept) const {
    return fmt::format("inventory: running {}, exited {}", labels(kept.running, &wire::KeptStep::key),
                       labels(kept.exited, &StepExited::key));
  }
  std::string operator()(const NodeHealth& health) const {
    return health.fault.empty() ? "healthy" : health.fault;
  }
  std::string operator()(const wire::Order& order) const { return std::visit(*this, order.order); }
  std::string operator()(const wire::Rejection& rejection) const { return rejection.error.text(); }
  std::string operator()(const wire::Hello& /*hello*/) const { return "hello"; }
  std::string operator()(const wire::Settings& /*settings*/) const { return "settings"; }
  std::string operator()(const wire::Welcome& /*welcome*/) const { return "welcome"; }
  std::string operator()(const wire::Heartbeat& /*heartbeat*/) const { return "heartbeat"; }
  std::string operator()(const auto& /*other*/) const { return "another message"; }
};

template <class Message>
std::string words_for(std::string_view message) {
  return std::visit(Words{}, wire::decode<Message>(message).value());
}

bool may_repeat(Part from, Part to, std::string_view message) {
  if (from == Part::Agent && to == Part::Controller)
    return std::holds_alternative<StepExited>(wire::decode<wire::FromAgent>(message).value());
  if (from != Part::Controller || to != Part::Agent) return false;
  const wire::ToAgent decoded = wire::decode<wire::ToAgent>(message).value();
  const auto* order = std::get_if<wire::Order>(&decoded);
  return order != nullptr && !std::holds_alternative<SignalStep>(order->order);
}

}  // namespace

std::string label(const StepKey& key) {
  const std::string step = key.step == kBatchStep    ? "batch"
                           : key.step == kPrologStep ? "prolog"
                           : key.step == kEpilogStep ? "epilog"
                                                     : std::to_string(number(key.step));
  return fmt::format("{}.{}.{}", number(key.job), key.attempt, step);
}

std::string describe(const Socket& to, std::string_view message) {
  const Part from = to.peer->owner.part;
  if (is_opening(to)) return "opening";
  if (from == Part::Command) return message.empty() ? "hang-up" : "call";
  if (from == Part::Keeper) return words_for<wire::FromKeeper>(message);
  switch (to.owner.part) {
    case Part::Controller: return words_for<wire::FromAgent>(message);
    case Part::Agent: return words_for<wire::ToAgent>(message);
    case Part::Keeper: return words_for<wire::ToKeeper>(message);
    case Part::Command: break;
  }
  return "answer";
}

std::string with_repeats(const Socket& from, std::string_view frames) {
  if (from.peer == nullptr || from.peer->messages_read == 0) return std::string{frames};
  wire::FrameReader reader;
  reader.append(frames);
  std::string all;
  while (const std::optional<std::string_view> message = reader.next().value()) {
    all += wire::frame_of_bytes(*message);
    if (!may_repeat(from.owner.part, from.peer->owner.part, *message)) continue;
    all += wire::frame_of_bytes(*message);
    world().count(Case::MessageRepeated);
  }
  return all;
}

std::optional<NodeReport> report_in(const Socket& to, std::string_view message) {
  if (to.owner.part != Part::Controller || to.peer->owner.part != Part::Agent || is_opening(to))
    return std::nullopt;
  const wire::FromAgent decoded = wire::decode<wire::FromAgent>(message).value();
  const auto* greeting = std::get_if<wire::Greeting>(&decoded);
  return greeting != nullptr ? std::optional{greeting->report} : std::nullopt;
}

}  // namespace gangway::faults
