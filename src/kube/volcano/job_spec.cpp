#include "kube/volcano/job_spec.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>
#include <set>
#include <span>

#include "base/spelling.h"
#include "base/text.h"

namespace gangway::kube::vcjob {
namespace {

using Words = std::vector<std::string_view>;

constexpr int kMostPods = 100'000;
constexpr std::size_t kMostTasks = 1000;
constexpr int kLargest = std::numeric_limits<int>::max();
constexpr int kUsualRetries = 3;
constexpr std::size_t kLongestLabel = 63;

// In the order of their enums.
constexpr std::array<std::string_view, 7> kEvents{
    "*", "PodFailed", "PodEvicted", "PodPending", "TaskCompleted", "TaskFailed", "Unknown"};
constexpr std::array<std::string_view, 7> kActions{"RestartJob",   "RestartTask", "RestartPod", "AbortJob",
                                                   "TerminateJob", "CompleteJob", "ResumeJob"};

struct PluginOption {
  std::string_view plugin;
  std::string_view name;
  std::string_view otherwise;
};

constexpr auto kPluginOptions = std::to_array<PluginOption>({
    {"svc", "publish-not-ready-addresses", "false"},
    {"svc", "disable-network-policy", "false"},
    {"ssh", "ssh-key-file-path", "/root/.ssh"},
    {"ssh", "ssh-private-key", ""},
    {"ssh", "ssh-public-key", ""},
    {"mpi", "master", "master"},
    {"mpi", "worker", "worker"},
    {"mpi", "port", "22"},
    {"pytorch", "master", "master"},
    {"pytorch", "worker", "worker"},
    {"pytorch", "port", "23456"},
    {"tensorflow", "ps", "ps"},
    {"tensorflow", "worker", "worker"},
    {"tensorflow", "chief", "chief"},
    {"tensorflow", "evaluator", "evaluator"},
    {"tensorflow", "port", "2222"},
});

Labels usual_options(std::string_view plugin) {
  Labels options;
  for (const PluginOption& option : kPluginOptions) {
    if (option.plugin == plugin) options.emplace(option.name, option.otherwise);
  }
  return options;
}

// As Go writes one: "90s", "1h30m", "1.5h".
std::optional<Duration> parse_timeout(std::string_view text) {
  static const std::map<std::string_view, double> kUnits{{"ns", 1e-6}, {"us", 1e-3}, {"ms", 1},
                                                         {"s", 1e3},   {"m", 6e4},   {"h", 36e5}};
  constexpr std::string_view kDigits = "0123456789.";
  if (text == "0") return Duration{};
  double total = 0;
  do {
    const std::size_t unit = std::min(text.find_first_not_of(kDigits), text.size());
    const std::size_t end = std::min(text.find_first_of(kDigits, unit), text.size());
    const std::optional<double> number = parse_number<double>(text.substr(0, unit));
    const auto scale = kUnits.find(text.substr(unit, end - unit));
    if (!number || scale == kUnits.end()) return std::nullopt;
    total += *number * scale->second;
    text.remove_prefix(end);
  } while (!text.empty());
  return Duration{static_cast<std::int64_t>(std::min(total, 1e15))};
}

bool is_dns_label(std::string_view name) {
  return name.size() <= kLongestLabel && !name.starts_with('-') && !name.ends_with('-') &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string_view::npos;
}

struct Field {
  JsonView value;
  std::string place;

  Field operator[](std::string_view key) const { return {value[key], fmt::format("{}.{}", place, key)}; }
  [[nodiscard]] std::string shown() const {
    return value ? fmt::format("{:.80}", value.serialize()) : "nothing";
  }
};

// Goes on after an error, with defaults, and keeps the first.
class Reader {
 public:
  Result<Spec> read(JsonView job) {
    const Field spec{job["spec"], "spec"};
    spec_.object = ObjectRef::of(kVolcanoJob, job);
    spec_.generation = job.at("metadata.generation").integer().value_or(0);
    spec_.labels = job.at("metadata.labels").labels();
    spec_.annotations = job.at("metadata.annotations").labels();
    if (spec_.object.name.size() > kLongestLabel)
      refuse({{}, "metadata.name"}, "it is too long for a label of its pods", "use at most 63 characters");
    expect_keys(spec, {"schedulerName", "queue", "priorityClassName", "minAvailable", "minSuccess",
                       "maxRetry", "ttlSecondsAfterFinished", "tasks", "policies", "volumes", "plugins"});
    spec_.scheduler_name = text(spec["schedulerName"], "volcano");
    spec_.queue = text(spec["queue"], "default");
    spec_.priority_class = text(spec["priorityClassName"]);
    spec_.max_retry = retries(spec["maxRetry"], 0);
    if (const auto seconds = number(spec["ttlSecondsAfterFinished"], 0, kLargest))
      spec_.time_to_live = std::chrono::seconds{*seconds};
    read_tasks(spec);
    spec_.policies = policies(spec["policies"]);
    for (const Field& volume : list(spec["volumes"])) read_volume(volume);
    read_plugins(spec["plugins"]);
    if (error_) return fail(*error_);
    return std::move(spec_);
  }

 private:
  void refuse(const Field& field, std::string problem, std::string fix) {
    if (!error_) error_ = Error{.place = field.place, .problem = std::move(problem), .fix = std::move(fix)};
  }

  void ignore(const Field& field, std::string_view why) {
    spec_.ignored.push_back(fmt::format("{} has no effect{}", field.place, why));
  }

  void expect_keys(const Field& field, const Words& known) {
    if (field.value && !field.value.is_object())
      refuse(field, field.shown() + " is not a map", fmt::format("use keys such as '{}'", known.front()));
    for (const auto& [key, value] : field.value.members()) {
      if (!value || contains(known, key)) continue;
      const std::optional<std::string_view> near = nearest_word(key, known);
      ignore(field[key], near ? fmt::format("; did you mean '{}'?", *near) : " in Gangway");
    }
  }

  std::string text(const Field& field, std::string_view otherwise = {}) {
    if (field.value && !field.value.is_text())
      refuse(field, field.shown() + " is not text", "put it in quotes");
    return std::string{field.value.text().empty() ? otherwise : field.value.text()};
  }

  std::optional<int> number(const Field& field, int least, int most) {
    if (!field.value) return std::nullopt;
    const std::optional<std::int64_t> given = field.value.integer();
    if (given && *given >= least && *given <= most) return static_cast<int>(*given);
    refuse(field, field.shown() + " is not allowed here",
           fmt::format("use a whole number from {}{}", least,
                       most == kLargest ? "" : fmt::format(" to {}", most)));
    return std::nullopt;
  }

  int retries(const Field& field, int least) {
    const int given = number(field, least, kLargest).value_or(0);
    return given == 0 ? kUsualRetries : given;
  }

  std::vector<Field> list(const Field& field) {
    if (field.value && !field.value.is_list())
      refuse(field, field.shown() + " is not a list", "put it in square brackets");
    std::vector<Field> items;
    for (const JsonView item : field.value.items())
      items.push_back({item, fmt::format("{}[{}]", field.place, items.size())});
    return items;
  }

  std::size_t choice(const Field& field, std::span<const std::string_view> words) {
    const auto found = std::ranges::find(words, field.value.text());
    if (found != words.end()) return found - words.begin();
    refuse(field, field.shown() + " is not allowed here",
           "use one of " + join({words.begin(), words.end()}, ", "));
    return 0;
  }

  std::vector<Policy> policies(const Field& field) {
    std::vector<Policy> all;
    for (const Field& item : list(field)) {
      expect_keys(item, {"action", "event", "events", "exitCode", "timeout"});
      Policy& policy = all.emplace_back();
      policy.action = static_cast<Action>(choice(item["action"], kActions));
      std::vector<Field> events = list(item["events"]);
      if (!text(item["event"]).empty()) events.push_back(item["event"]);
      for (const Field& event : events) policy.events.push_back(static_cast<Event>(choice(event, kEvents)));
      policy.exit_code = number(item["exitCode"], 1, kLargest);
      if (events.empty() == !policy.exit_code)
        refuse(item, "a policy needs either events or an exitCode", "give one of the two");
      if (const Field timeout = item["timeout"]; timeout.value) {
        policy.timeout = parse_timeout(timeout.value.text());
        if (!policy.timeout)
          refuse(timeout, timeout.shown() + " is not a length of time", "write it as in 90s or 1h30m");
      }
      if (contains(policy.events, Event::PodPending) && !policy.timeout)
        ignore(item, " on PodPending without a timeout, since every pod is pending at first");
      if (policy.action == Action::ResumeJob) ignore(item, ": only a Command can resume a Job");
    }
    return all;
  }

  void read_tasks(const Field& spec) {
    const std::vector<Field> tasks = list(spec["tasks"]);
    if (tasks.empty() || tasks.size() > kMostTasks) {
      return refuse(spec["tasks"], fmt::format("there are {} tasks", tasks.size()),
                    fmt::format("give from 1 to {}", kMostTasks));
    }
    int minimums = 0;
    for (const Field& task : tasks) {
      spec_.tasks.push_back(read_task(task));
      minimums += spec_.tasks.back().min_available;
    }
    const int given = number(spec["minAvailable"], 0, spec_.replicas()).value_or(0);
    spec_.min_available = given == 0 ? minimums : given;
    spec_.min_success = number(spec["minSuccess"], 1, kLargest);
    check_dependencies(tasks);
  }

  Task read_task(const Field& field) {
    expect_keys(field, {"name", "replicas", "minAvailable", "maxRetry", "template", "policies", "dependsOn"});
    Task task{.name = text(field["name"], fmt::format("default{}", spec_.tasks.size()))};
    if (!is_dns_label(task.name)) {
      refuse(field["name"], field["name"].shown() + " cannot be part of a pod's name",
             "use lower-case letters, digits and '-'");
    }
    if (spec_.task(task.name) != nullptr)
      refuse(field["name"], fmt::format("two tasks are named '{}'", task.name), "rename one");
    task.replicas = number(field["replicas"], 0, kMostPods - spec_.replicas()).value_or(0);
    if (!field["replicas"].value) ignore(field, " without replicas");
    task.min_available = number(field["minAvailable"], 0, task.replicas).value_or(task.replicas);
    task.max_retry = retries(field["maxRetry"], -1);
    task.policies = policies(field["policies"]);

    const Field pod = field["template"]["spec"];
    if (list(pod["containers"]).empty()) refuse(pod["containers"], "there is no container", "add one");
    for (const char* key : {"labels", "annotations"}) {
      const Field marks = field["template"]["metadata"][key];
      for (const auto& member : marks.value.members()) text(marks[member.first]);
    }
    task.pod = field["template"].value;
    if (const Result<Needs> needs = needs_of_pod(pod.value)) {
      task.needs = *needs;
    } else {
      refuse(pod, needs.error().place + ": " + needs.error().problem, needs.error().fix);
    }

    const Field depends = field["dependsOn"];
    expect_keys(depends, {"name", "iteration"});
    for (const Field& name : list(depends["name"])) task.depends_on.push_back(text(name));
    constexpr std::array<std::string_view, 2> kIterations{"all", "any"};
    task.depends_on_any =
        !text(depends["iteration"]).empty() && choice(depends["iteration"], kIterations) == 1;
    return task;
  }

  void check_dependencies(const std::vector<Field>& fields) {
    std::set<std::string> can_start;
    for (std::size_t before = 1; before != can_start.size();) {
      before = can_start.size();
      for (const Task& task : spec_.tasks) {
        if (std::ranges::all_of(task.depends_on, [&](const auto& name) { return can_start.contains(name); }))
          can_start.insert(task.name);
      }
    }
    for (std::size_t index = 0; index < fields.size(); ++index) {
      for (const std::string& name : spec_.tasks[index].depends_on) {
        if (spec_.task(name) == nullptr)
          refuse(fields[index]["dependsOn"], fmt::format("there is no task '{:.80}'", name),
                 "name one of this Job's");
      }
    }
    for (std::size_t index = 0; index < fields.size(); ++index) {
      if (!can_start.contains(spec_.tasks[index].name))
        refuse(fields[index]["dependsOn"], "tasks wait for each other in a circle", "remove one dependency");
    }
  }

  void read_volume(const Field& field) {
    expect_keys(field, {"mountPath", "volumeClaimName", "volumeClaim"});
    Volume volume{text(field["mountPath"]), text(field["volumeClaimName"]), field["volumeClaim"].value};
    if (volume.mount_path.empty()) refuse(field["mountPath"], "it is missing", "give a path, such as /data");
    if (volume.claim_name.empty() != volume.claim.view().is_object())
      refuse(field, "a volume needs either volumeClaimName or volumeClaim", "give one of the two");
    if (volume.claim_name.empty())
      volume.claim_name =
          fmt::format("{}-pvc-{:.8}-{}", spec_.object.name, spec_.object.uid, spec_.volumes.size());
    spec_.volumes.push_back(std::move(volume));
  }

  void read_plugins(const Field& field) {
    const Words known{"env", "svc", "ssh", "mpi", "pytorch", "tensorflow"};
    expect_keys(field, known);
    for (const auto& [name, arguments] : field.value.members()) {
      if (contains(known, name)) spec_.plugins.emplace(name, plugin_options(name, field[name]));
    }
    auto& plugins = spec_.plugins;
    if (plugins.contains("mpi")) plugins.emplace("ssh", usual_options("ssh"));
    if (plugins.contains("mpi") || plugins.contains("pytorch") || plugins.contains("tensorflow"))
      plugins.emplace("svc", usual_options("svc"));
    for (const char* name : {"mpi", "pytorch"}) {
      if (!plugins.contains(name) || spec_.task(plugins[name]["master"]) != nullptr) continue;
      ignore(field[name],
             fmt::format(": there is no task '{}'; name one with --master", plugins[name]["master"]));
      plugins.erase(name);
    }
    if (plugins.contains("ssh") &&
        plugins["ssh"]["ssh-private-key"].empty() != plugins["ssh"]["ssh-public-key"].empty())
      refuse(field["ssh"], "it has only one of --ssh-private-key and --ssh-public-key",
             "give both, or neither");
  }

  // As Go reads flags: one dash or two, and a value after '=' or as the next item.
  Labels plugin_options(std::string_view plugin, const Field& field) {
    const Labels usual = usual_options(plugin);
    Labels options = usual;
    const std::vector<Field> words = list(field);
    for (std::size_t index = 0; index < words.size(); ++index) {
      const Field& word = words[index];
      std::string name = text(word);
      name.erase(0, name.find_first_not_of('-'));
      const std::size_t equals = name.find('=');
      std::string value = equals == std::string::npos ? "true" : name.substr(equals + 1);
      name = name.substr(0, equals);
      if (!usual.contains(name)) {
        ignore(word, fmt::format(": the plugin has no option '{:.80}' in Gangway", name));
        continue;
      }
      if (usual.at(name) == "false") {
        value = contains(Words{"true", "t", "1"}, lower_case(value)) ? "true" : "false";
      } else if (equals == std::string::npos) {
        value = ++index < words.size() ? text(words[index]) : "";
        if (value.empty()) refuse(word, "it has no value", fmt::format("write --{}=VALUE", name));
      }
      if (name == "port" && parse_number<std::uint16_t>(value).value_or(0) == 0)
        refuse(word, fmt::format("'{:.80}' is not a port", value), "use a number from 1 to 65535");
      options[name] = value;
    }
    return options;
  }

  Spec spec_;
  std::optional<Error> error_;
};

}  // namespace

std::string_view name_of(Event event) { return kEvents.at(static_cast<std::size_t>(event)); }
std::string_view name_of(Action action) { return kActions.at(static_cast<std::size_t>(action)); }

std::optional<Action> action_named(std::string_view name) {
  const auto* const found = std::ranges::find(kActions, name);
  if (found == kActions.end()) return std::nullopt;
  return static_cast<Action>(found - kActions.begin());
}

const Task* Spec::task(std::string_view name) const {
  const auto found = std::ranges::find(tasks, name, &Task::name);
  return found == tasks.end() ? nullptr : &*found;
}

int Spec::replicas() const {
  int total = 0;
  for (const Task& each : tasks) total += each.replicas;
  return total;
}

bool Spec::covers_task_minimums() const {
  int total = 0;
  for (const Task& each : tasks) total += each.min_available;
  return min_available >= total;
}

std::string Spec::pod_name(const Task& task, int index) const {
  return fmt::format("{}-{}-{}", object.name, task.name, index);
}

Result<Spec> read_spec(JsonView job) { return Reader{}.read(job); }

}  // namespace gangway::kube::vcjob
