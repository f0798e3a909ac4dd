#include "sched/fair_share.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace gangway::sched {
namespace {

// Running jobs count as if they had run this much longer, so that those who start jobs together take turns.
constexpr double kLookAheadMilliseconds = 3'600'000;
// What each level of the tree counts for, beside the one above it.
constexpr double kSayOfLowerLevel = 0.125;
// The origin moves before the scale costs precision.
constexpr double kLargestScale = 1024;

}  // namespace

FairShare::FairShare(const Policy& policy, const UsageBook& book, Instant now)
    : policy_{&policy}, origin_{now}, now_{now} {
  ShareNode* root = &nodes_.emplace_back();
  accounts_[std::string{kRootAccount}].first = root;
  for (const Account& defined : policy.accounts) {
    auto& [node, definition] = accounts_[defined.name];
    if (node == nullptr)
      node = &nodes_.emplace_back(ShareNode{.weight = static_cast<double>(defined.weight)});
    definition = &defined;
  }
  for (const Account& defined : policy.accounts) {
    ShareNode& node = account(defined.name);
    if (&node != root) node.parent = defined.parent.empty() ? root : &account(defined.parent);
  }
  clock_ = clock_at(now);
  for (const auto& [key, entry] : book.entries()) {
    const UsageRecord& record = entry.record;
    const double left = decay(std::max(Duration{}, now - record.as_of), policy.scheduling.half_life);
    add(user(record.account, record.user), static_cast<double>(record.decayed) * left, 0);
  }
}

ShareNode& FairShare::account(const std::string& name) {
  ShareNode*& node = accounts_[name].first;
  if (node == nullptr) node = &nodes_.emplace_back(ShareNode{.parent = &nodes_.front()});
  return *node;
}

ShareNode& FairShare::user(const std::string& account_name, const std::string& name) {
  ShareNode*& node = users_[{account_name, name}];
  if (node != nullptr) return *node;
  node = &nodes_.emplace_back(ShareNode{.parent = &account(account_name)});
  if (const Account* defined = accounts_.at(account_name).second) {
    if (const Member* member = member_named(*defined, name)) node->weight = member->weight;
  }
  return *node;
}

double FairShare::clock_at(Instant moment) const {
  const Duration half_life = policy_->scheduling.half_life;
  if (half_life == kUnlimited) return static_cast<double>((moment - origin_).count());
  return decay(origin_ - moment, half_life) * static_cast<double>(half_life.count()) / std::numbers::ln2;
}

void FairShare::set_time(Instant now) {
  if (now <= now_) return;
  now_ = now;
  ++version_;
  const Duration half_life = policy_->scheduling.half_life;
  scale_ = decay(origin_ - now, half_life);
  if (scale_ > kLargestScale) {
    const double shrink = decay(now - origin_, half_life);
    for (ShareNode& node : nodes_) node.fixed *= shrink;
    origin_ = now;
    scale_ = 1;
  }
  clock_ = half_life == kUnlimited ? clock_at(now)
                                   : scale_ * static_cast<double>(half_life.count()) / std::numbers::ln2;
}

void FairShare::count_job(ShareNode& node, int change) {
  for (ShareNode* at = &node; at != nullptr; at = at->parent) {
    const bool was_active = at->jobs > 0;
    at->jobs += static_cast<std::uint32_t>(change);
    if (was_active == (at->jobs > 0) || at->parent == nullptr) continue;
    at->parent->active_children += static_cast<std::uint32_t>(change);
    at->parent->active_weight += change * at->weight;
    ++version_;
  }
}

void FairShare::add(ShareNode& node, double fixed, double rate) {
  for (ShareNode* at = &node; at != nullptr; at = at->parent) {
    at->fixed += fixed;
    at->rate += rate;
  }
  ++version_;
}

// Rates stay whole numbers, so that they add up to exactly zero when all jobs have ended.
void FairShare::start(ShareNode& node, std::int64_t rate, Instant since) {
  const auto speed = static_cast<double>(rate);
  add(node, -speed * (since == now_ ? clock_ : clock_at(since)) / 1000, speed);
}

double FairShare::stop(ShareNode& node, std::int64_t rate, Instant since, double part) {
  const auto speed = static_cast<double>(rate);
  const double at_start = speed * clock_at(since) / 1000;
  const double used = part * std::max(0.0, speed * clock_ / 1000 - at_start);
  add(node, at_start + used, -speed);
  return used / scale_;
}

double FairShare::usage(const ShareNode& node) const {
  return std::max(0.0, node.fixed + node.rate * clock_ / 1000) / scale_;
}

double FairShare::factor(const ShareNode& node) const {
  if (node.worked_out_at == version_) return node.factor;
  node.worked_out_at = version_;
  if (node.parent == nullptr) {
    node.say = 1;
    return node.factor = 0.5;
  }
  const ShareNode& parent = *node.parent;
  const double above = factor(parent);
  const double ahead = (clock_ + kLookAheadMilliseconds * scale_) / 1000;
  const double own = std::max(0.0, node.fixed + node.rate * ahead);
  const double all = parent.fixed + parent.rate * ahead;
  // A share is of those that want the machine now.
  const bool is_active = node.jobs > 0;
  const double rivals = parent.active_weight + (is_active ? 0 : node.weight);
  // With less than a billed millisecond in all, nobody has used anything.
  const double here = node.weight == 0 ? 0
                      : all < scale_   ? 1
                                       : all * node.weight / (all * node.weight + own * rivals);
  const bool has_rivals = parent.active_children > (is_active ? 1 : 0);
  node.say = has_rivals ? parent.say * kSayOfLowerLevel : parent.say;
  // A level with no rivals decides nothing, unless it is the last and none above it has.
  const bool decides = has_rivals || (node.active_children == 0 && parent.say == 1);
  return node.factor = std::clamp(above + (decides ? parent.say * (here - 0.5) : 0), 0.0, 1.0);
}

}  // namespace gangway::sched
