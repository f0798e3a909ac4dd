#include "kube/queues/yunikorn.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/limits.h"
#include "base/text.h"

namespace gangway::kube {
namespace {

using yunikorn::Caller;
using yunikorn::kEveryone;
using yunikorn::Limit;
using yunikorn::Queue;
using yunikorn::Step;
using Preemption = yunikorn::Settings::Preemption;

constexpr std::string_view kQueueKey = "yunikorn.apache.org/queue";
constexpr std::string_view kUserKey = "yunikorn.apache.org/user.info";
constexpr std::string_view kUserLabel = "yunikorn.apache.org/username";
constexpr std::string_view kParentKey = "yunikorn.apache.org/parentqueue";
constexpr std::string_view kDefaultQueue = "root.default";
// Between a queue and a group that has a limit in it. No queue's name has one.
constexpr char kGroupMark = '+';
constexpr std::size_t kMostIdleQueues = 1000;

std::string_view parent_of(std::string_view path) {
  const std::size_t dot = path.rfind('.');
  return path.substr(0, dot == std::string_view::npos ? 0 : dot);
}

std::string account_of(std::string_view path) { return fmt::format("{}{}", YuniKorn::kPrefix, path); }

// Empty for an account of another system.
std::string_view path_of(std::string_view account) {
  if (!account.starts_with(YuniKorn::kPrefix)) return {};
  return account.substr(0, account.find(kGroupMark)).substr(YuniKorn::kPrefix.size());
}

std::string_view first_of(Words candidates) {
  const auto* found = std::ranges::find_if(candidates, [](std::string_view one) { return !one.empty(); });
  return found == candidates.end() ? std::string_view{} : *found;
}

std::optional<Caller> caller_of(const Applicant& applicant) {
  const std::string_view text = label(applicant.annotations, kUserKey);
  if (text.empty())
    return Caller{.user = std::string{first_of({label(applicant.labels, kUserLabel), "nobody"})}};
  const auto info = Json::parse(text);
  if (!info || !info->view().is_object()) return std::nullopt;
  return Caller{std::string{first_of({(*info)["user"].text(), "nobody"})}, (*info)["groups"].strings()};
}

std::string_view queue_named_by(const Labels& labels, const Labels& annotations) {
  return first_of({label(labels, kQueueKey), label(annotations, kQueueKey), label(labels, "queue")});
}

std::string application_of(const Applicant& applicant) {
  const std::string_view id = application_id(applicant.labels, applicant.annotations);
  return id.empty() ? fmt::format("yunikorn-{}-autogen", applicant.name_space) : std::string{id};
}

bool admits(const yunikorn::People& people, const Caller& caller) {
  return contains(people.users, kEveryone) || contains(people.groups, kEveryone) ||
         contains(people.users, caller.user) ||
         std::ranges::any_of(caller.groups,
                             [&](const std::string& group) { return contains(people.groups, group); });
}

std::string without_dots(std::string_view name) {
  const std::vector<std::string_view> parts = split(name, '.');
  return join({parts.begin(), parts.end()}, "_dot_");
}

// The group whose limit holds for the caller: none for a user who has a limit by name.
std::string_view limited_group(const std::vector<const Limit*>& limits, const Caller& caller) {
  if (std::ranges::any_of(limits,
                          [&](const Limit* limit) { return contains(limit->people.users, caller.user); }))
    return {};
  std::string_view otherwise;
  for (const Limit* limit : limits) {
    for (const std::string& group : limit->people.groups) {
      if (contains(caller.groups, group)) return group;
      if (group == kEveryone && !caller.groups.empty()) otherwise = kEveryone;
    }
  }
  return otherwise;
}

// All the limits on each name, as one.
std::map<std::string, Limits> by_name(const std::vector<const Limit*>& limits,
                                      std::vector<std::string> yunikorn::People::* names) {
  std::map<std::string, Limits> all;
  for (const Limit* limit : limits) {
    for (const std::string& name : limit->people.*names)
      std::ranges::move(to_amounts(limit->most), std::back_inserter(all[name].at_once));
  }
  return all;
}

}  // namespace

std::string_view application_id(const Labels& labels, const Labels& annotations) {
  constexpr std::string_view kKey = "yunikorn.apache.org/app-id";
  return first_of({label(labels, kKey), label(annotations, kKey), label(labels, "applicationId"),
                   label(labels, "spark-app-selector")});
}

void inherit_from_first_pod(const Labels& labels, const Labels& annotations, Applicant& applicant) {
  if (queue_named_by(applicant.labels, applicant.annotations).empty())
    applicant.labels[std::string{kQueueKey}] = queue_named_by(labels, annotations);
  if (applicant.annotations.contains(kUserKey) || applicant.labels.contains(kUserLabel)) return;
  applicant.annotations.emplace(kUserKey, label(annotations, kUserKey));
  applicant.labels.emplace(kUserLabel, label(labels, kUserLabel));
}

YuniKorn::YuniKorn(std::uint64_t& revision) : revision_{&revision}, config_{yunikorn::default_config()} {}

std::vector<Notice> YuniKorn::set(JsonView object) {
  const ObjectRef ref = ObjectRef::of(kConfigMap, object);
  if (ref.name_space != kNamespaceName || ref.name != kConfigName) return {};
  Json latest = Json::list({object["data"], object["binaryData"]});
  if (latest.view() == latest_.view()) return {};
  latest_ = std::move(latest);
  Findings findings;
  const Field top{object, {}, findings};
  if (const Field packed = top["binaryData"]["queues.yaml.gz"])
    packed.refuse("Gangway does not unpack it", "put the text in data, as queues.yaml");
  yunikorn::Config config = yunikorn::read_config(top["data"]);
  const std::string_view text = object["data"]["queues.yaml"].text();
  if (!top.has_failed() && (text != good_text_ || !fault_.empty())) {
    good_text_ = text;
    adopt(std::move(config));
  } else if (top.has_failed() && (!is_in_force_ || !fault_.empty())) {
    fault_ = findings.fault;
    ++*revision_;
  }
  is_in_force_ = true;
  return findings.notices(ref);
}

void YuniKorn::remove(const ObjectRef& object) {
  if (object.name_space != kNamespaceName || object.name != kConfigName) return;
  latest_ = {};
  good_text_.clear();
  adopt(yunikorn::default_config());
}

void YuniKorn::adopt(yunikorn::Config config) {
  config_ = std::move(config);
  fault_.clear();
  ++*revision_;
  // Jobs may be running in them.
  for (const std::string& path : std::exchange(made_, {})) {
    if (find(path) == nullptr && find(nearest(path))->is_parent) make(path);
  }
}

const Queue* YuniKorn::find(std::string_view path) const {
  const auto found = config_.queues.find(path);
  return found == config_.queues.end() ? nullptr : &found->second;
}

std::string_view YuniKorn::nearest(std::string_view path) const {
  while (!path.empty() && find(path) == nullptr) path = parent_of(path);
  return path;
}

void YuniKorn::make(const std::string& path) {
  const std::string_view above = nearest(path);
  const yunikorn::Settings& settings = find(above)->child_template;
  for (std::string_view between = parent_of(path); between != above; between = parent_of(between))
    config_.queues[std::string{between}] = {.is_parent = true, .child_template = settings};
  config_.queues[path] = {.settings = settings, .is_made = true};
  made_.push_back(path);
  ++*revision_;
}

std::string YuniKorn::follow_namespace(const std::string& path, const Applicant& applicant) {
  Queue& queue = config_.queues.at(path);
  if (!queue.is_made || !path.ends_with('.' + applicant.name_space)) return {};
  yunikorn::Settings settings = find(parent_of(path))->child_template;
  if (!applicant.namespace_annotations.empty()) {
    const std::string fault = yunikorn::read_namespace(applicant.namespace_annotations, settings);
    if (!fault.empty())
      return fmt::format("an annotation of namespace {} is malformed: {}", applicant.name_space, fault);
  }
  if (std::exchange(queue.settings, settings) != settings) ++*revision_;
  return {};
}

YuniKorn::Proposal YuniKorn::propose(std::span<const Step> rule, const Applicant& applicant,
                                     const Caller& caller) const {
  if (rule.empty()) return {.path = std::string{yunikorn::kRoot}};
  const Step& step = rule.front();
  if (step.filter && !step.filter(caller)) return {};
  std::string name;
  switch (step.source) {
    case Step::Source::Provided:
      name = lower_case(queue_named_by(applicant.labels, applicant.annotations));
      if (!yunikorn::is_full_name(name)) name = without_dots(name);
      break;
    case Step::Source::User: name = without_dots(lower_case(caller.user)); break;
    case Step::Source::Fixed: name = step.value; break;
    case Step::Source::Tag:
      if (step.value == "namespace") name = applicant.name_space;
      if (step.value == yunikorn::kParentTag)
        name = lower_case(label(applicant.namespace_annotations, kParentKey));
      break;
  }
  if (name.empty()) return {};
  // A user or a namespace may well be called root.
  const bool may_be_full = step.source == Step::Source::Provided || step.source == Step::Source::Fixed ||
                           step.value == yunikorn::kParentTag;
  if (!may_be_full || !yunikorn::is_full_name(name)) {
    Proposal parent = propose(rule.subspan(1), applicant, caller);
    if (parent.path.empty()) return parent;
    name = parent.path + '.' + name;
  }
  const std::vector<std::string_view> parts = split(name, '.');
  if (parts.size() > kMaxNesting || !std::ranges::all_of(parts, yunikorn::is_queue_name))
    return {.refusal = fmt::format("'{:.100}' is not a queue's name", name)};
  if (!step.creates && find(name) == nullptr)
    return {.refusal = fmt::format("the queue {} does not exist", name)};
  return {.path = std::move(name)};
}

std::string YuniKorn::refusal(const std::string& path, const Caller& caller) const {
  const std::string_view known = nearest(path);
  if (known == path && find(known)->is_parent)
    return fmt::format("the queue {} is a parent, and only leaves run pods", path);
  if (known != path && !find(known)->is_parent)
    return fmt::format("the queue {} cannot be made below the leaf {}", path, known);
  for (std::string_view above = known; !above.empty(); above = parent_of(above)) {
    if (admits(find(above)->submitters, caller)) return {};
  }
  return fmt::format("no ACL of the queue {} or above admits the user {:.80}{}{:.200}", path, caller.user,
                     caller.groups.empty() ? "" : " or the groups ", join(caller.groups, ","));
}

Queueing YuniKorn::place(const Applicant& applicant) {
  if (!fault_.empty())
    return {.obstacle = fmt::format("ConfigMap {}/{} is malformed: {}", kNamespaceName, kConfigName, fault_)};
  const std::optional<Caller> caller = caller_of(applicant);
  if (!caller) {
    return {
        .obstacle = fmt::format(
            R"(the annotation {} is malformed; write JSON such as {{"user": "ada", "groups": ["physics"]}})",
            kUserKey)};
  }
  std::string first_refusal;
  const auto takes = [&](Proposal& proposal) {
    if (!proposal.path.empty()) proposal.refusal = refusal(proposal.path, *caller);
    if (first_refusal.empty()) first_refusal = proposal.refusal;
    return !proposal.path.empty() && proposal.refusal.empty();
  };
  Proposal proposal;
  if (std::ranges::none_of(config_.rules, [&](const yunikorn::Rule& rule) {
        return takes(proposal = propose(rule, applicant, *caller));
      })) {
    proposal = {.path = std::string{kDefaultQueue}};
    if (find(kDefaultQueue) == nullptr || !takes(proposal)) {
      return {.user = caller->user,
              .obstacle = fmt::format("YuniKorn's rules give it no queue: {}; name another with the label "
                                      "{}, or change ConfigMap {}/{}",
                                      first_of({first_refusal, "none matches, and there is no root.default"}),
                                      kQueueKey, kNamespaceName, kConfigName)};
    }
  }
  if (find(proposal.path) == nullptr) make(proposal.path);
  Queueing queueing{.account = account_of(proposal.path), .user = caller->user};
  const std::string_view group = limited_group(limits_over(proposal.path), *caller);
  if (!group.empty()) (queueing.account += kGroupMark) += group;
  queueing.application = fmt::format("{} {}", proposal.path, application_of(applicant));
  queueing.obstacle = follow_namespace(proposal.path, applicant);
  if (!queueing.obstacle.empty()) return queueing;
  queueing.obstacle = applications_.let_in(
      queueing.application, caps_over(proposal.path, caller->user, group), applicant.is_running);
  return queueing;
}

std::vector<Applications::Cap> YuniKorn::caps_over(std::string_view path, const std::string& user,
                                                   std::string_view group) const {
  std::vector<Applications::Cap> caps;
  for (; !path.empty(); path = parent_of(path)) {
    const Queue& queue = *find(path);
    const auto add = [&](std::uint32_t most, std::string_view kind = {}, std::string_view name = {}) {
      if (most == 0) return;
      const std::string whose = kind.empty() ? "" : fmt::format("the {} {:.80} in ", kind, name);
      caps.push_back({fmt::format("{}the queue {}", whose, path), most});
    };
    add(queue.settings.applications);
    const bool is_named = std::ranges::any_of(
        queue.limits, [&](const Limit& limit) { return contains(limit.people.users, user); });
    for (const Limit& limit : queue.limits) {
      if (contains(limit.people.users, is_named ? user : kEveryone)) add(limit.applications, "user", user);
      if (contains(limit.people.groups, group)) add(limit.applications, "group", group);
    }
  }
  return caps;
}

void YuniKorn::keep_only(const std::vector<QueuedJob>& jobs) {
  if (applications_.keep_only(jobs)) ++*revision_;
  if (made_.size() <= kMostIdleQueues) return;
  std::set<std::string_view> in_use;
  for (const QueuedJob& job : jobs) in_use.insert(path_of(job.account));
  // The core may keep their accounts until something else changes.
  std::erase_if(made_, [&](const std::string& path) {
    return !in_use.contains(path) && config_.queues.erase(path) > 0;
  });
}

std::vector<const Limit*> YuniKorn::limits_over(std::string_view path) const {
  std::vector<const Limit*> limits;
  for (; !path.empty(); path = parent_of(path)) {
    for (const Limit& limit : find(path)->limits) limits.push_back(&limit);
  }
  return limits;
}

void YuniKorn::extend(Policy& policy) const {
  if (config_.queues.size() == 1) return;
  for (const auto& [path, queue] : config_.queues) {
    Account account{.name = account_of(path),
                    .parent = path == yunikorn::kRoot ? std::string{} : account_of(parent_of(path)),
                    .guarantee = to_amounts(queue.settings.guaranteed),
                    .limits = {.at_once = to_amounts(queue.settings.most)},
                    .owner = Owner::Kubernetes};
    const std::vector<const Limit*> limits =
        queue.is_parent ? std::vector<const Limit*>{} : limits_over(path);
    for (auto& [user, own] : by_name(limits, &yunikorn::People::users))
      account.members.push_back({.user = user, .limits = std::move(own)});
    policy.accounts.push_back(account);
    // A group's limit is on all its users together, as an account's is.
    for (auto& [group, own] : by_name(limits, &yunikorn::People::groups)) {
      policy.accounts.push_back({.name = account.name + kGroupMark + group,
                                 .parent = account.name,
                                 .members = account.members,
                                 .limits = std::move(own),
                                 .owner = Owner::Kubernetes});
    }
  }
}

std::string_view YuniKorn::nearest_with(std::string_view path, Preemption policy) const {
  path = nearest(path);
  while (!path.empty() && find(path)->settings.preemption != policy) path = parent_of(path);
  return path;
}

Displacing YuniKorn::displacing(Party by, Party victim) const {
  const std::string_view own = path_of(by.account);
  const std::string_view other = path_of(victim.account);
  if (!config_.preempts || !nearest_with(other, Preemption::Disabled).empty()) return {};
  if (const std::string_view fence = nearest_with(own, Preemption::Fence); !fence.empty()) {
    std::string_view above = other;
    while (above.size() > fence.size()) above = parent_of(above);
    if (above != fence) return {};
  }
  return {.by_priority = own == other || own.empty() || other.empty() || !config_.is_written,
          .by_guarantee = !other.empty() && victim.priority <= by.priority};
}

}  // namespace gangway::kube
