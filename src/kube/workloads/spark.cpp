// The pods that Spark will make of a SparkApplication, which has settings where other kinds have templates.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "kube/objects/amounts.h"
#include "kube/workloads/table.h"

namespace gangway::kube {
namespace {

constexpr int kMebibyteShift = 20;
constexpr std::int64_t kUsualMebibytes = 1024;
constexpr std::int64_t kLeastOverheadMebibytes = 384;
constexpr std::int64_t kMostMebibytes = std::int64_t{1} << 36U;
constexpr double kMostFactor = 1000;

// Reads settings, and keeps the first error.
class Settings {
 public:
  explicit Settings(JsonView object) : object_{object} {}

  struct Setting {
    std::string place;
    // Empty if it is not set.
    std::string text;
  };

  [[nodiscard]] Setting field(const std::string& path) const {
    return {"spec." + path, text_of(object_["spec"].at(path))};
  }
  [[nodiscard]] Setting property(const std::string& key) const {
    return {"spec.sparkConf." + key, text_of(object_["spec"]["sparkConf"][key])};
  }
  static Setting first(std::initializer_list<Setting> settings) {
    const auto* set = std::ranges::find_if(settings, [](const Setting& each) { return !each.text.empty(); });
    return set == settings.end() ? Setting{} : *set;
  }

  std::uint32_t count(const Setting& setting, std::uint32_t otherwise) {
    const auto number = parse_number<std::uint16_t>(setting.text);
    if (!number) refuse(setting, "a count", "write a whole number below 65536");
    return number ? *number : otherwise;
  }

  double factor(const Setting& setting, double otherwise) {
    const auto number = parse_number<double>(setting.text);
    if (number && *number >= 0 && *number <= kMostFactor) return *number;
    refuse(setting, "a factor", "write one such as 0.1");
    return otherwise;
  }

  // Java's notation, in which "m" is 2^20 bytes. `bare_shift` is the unit of a number alone.
  std::int64_t mebibytes(const Setting& setting, std::int64_t otherwise, int bare_shift = kMebibyteShift) {
    constexpr std::string_view kUnits = "bkmgtp";
    const std::string text = lower_case(setting.text);
    const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
    const auto number = parse_number<std::int64_t>(text.substr(0, digits));
    std::string_view unit = std::string_view{text}.substr(digits);
    if (unit.size() == 2 && unit[0] != 'b' && unit[1] == 'b') unit.remove_suffix(1);
    if (!number || unit.size() > 1 || kUnits.find(unit) == std::string_view::npos) {
      refuse(setting, "an amount of memory as Spark writes it", "write one such as 512m or 2g");
      return otherwise;
    }
    const int shift = unit.empty() ? bare_shift : 10 * static_cast<int>(kUnits.find(unit));
    return static_cast<std::int64_t>(
        std::min<__int128>((static_cast<__int128>(*number) << shift) >> kMebibyteShift, kMostMebibytes));
  }

  std::string cpus(const Setting& setting) {
    if (parse_quantity("cpu", std::string_view{setting.text})) return setting.text;
    refuse(setting, "a number of CPUs", "write one such as 2 or 500m");
    return "1";
  }

  [[nodiscard]] const std::optional<Error>& error() const { return error_; }

 private:
  static std::string text_of(JsonView value) {
    if (!value) return {};
    return value.is_text() ? std::string{trim(value.text())} : value.serialize();
  }

  void refuse(const Setting& setting, std::string_view wanted, std::string fix) {
    if (setting.text.empty() || error_) return;
    error_ = Error{.place = setting.place,
                   .problem = fmt::format("'{:.60}' is not {}", setting.text, wanted),
                   .fix = std::move(fix)};
  }

  JsonView object_;
  std::optional<Error> error_;
};

std::int64_t memory_of(Settings& settings, const std::string& role) {
  const auto of_role = [&](const std::string& name) {
    return Settings::first(
        {settings.field(role + '.' + name), settings.property("spark." + role + '.' + name)});
  };
  const std::string language = settings.field("type").text;
  const std::int64_t heap = settings.mebibytes(of_role("memory"), kUsualMebibytes);
  const double factor =
      settings.factor(Settings::first({of_role("memoryOverheadFactor"),
                                       settings.property("spark.kubernetes.memoryOverheadFactor"),
                                       settings.field("memoryOverheadFactor")}),
                      language == "Python" || language == "R" ? 0.4 : 0.1);
  const std::int64_t least = settings.mebibytes(of_role("minMemoryOverhead"), kLeastOverheadMebibytes);
  const auto share = static_cast<std::int64_t>(factor * static_cast<double>(heap));
  std::int64_t total = heap + settings.mebibytes(of_role("memoryOverhead"), std::max(share, least));
  if (role == "driver") return total;
  if (language == "Python")
    total += settings.mebibytes(settings.property("spark.executor.pyspark.memory"), 0);
  if (equal_ignoring_case(settings.property("spark.memory.offHeap.enabled").text, "true"))
    total += settings.mebibytes(settings.property("spark.memory.offHeap.size"), 0, 0);
  return total;
}

Labels requests_of(Settings& settings, const std::string& role) {
  Labels requests{{"memory", fmt::format("{}Mi", memory_of(settings, role))}};
  requests["cpu"] = settings.cpus(
      Settings::first({settings.field(role + ".coreRequest"),
                       settings.property("spark.kubernetes." + role + ".request.cores"),
                       settings.field(role + ".cores"), settings.property("spark." + role + ".cores")}));
  if (const std::string gpu = settings.field(role + ".gpu.name").text; !gpu.empty())
    requests[gpu] = std::to_string(settings.count(settings.field(role + ".gpu.quantity"), 0));
  return requests;
}

std::uint32_t executor_count(Settings& settings) {
  const auto dynamic = [&](const std::string& name) {
    return Settings::first(
        {settings.field("dynamicAllocation." + name), settings.property("spark.dynamicAllocation." + name)});
  };
  const auto instances =
      Settings::first({settings.field("executor.instances"), settings.property("spark.executor.instances")});
  if (!equal_ignoring_case(dynamic("enabled").text, "true")) return settings.count(instances, 1);
  return std::max({settings.count(instances, 0), settings.count(dynamic("initialExecutors"), 0),
                   settings.count(dynamic("minExecutors"), 0)});
}

// The template, with what the operator and Spark add to it.
Json pod_of(JsonView spec, JsonView role, Json pod, std::string_view container, const Labels& requests) {
  const std::vector<JsonView> containers = pod["spec"]["containers"].items();
  const auto own =
      std::ranges::find(containers, container, [](JsonView each) { return each["name"].text(); });
  const auto index = static_cast<std::size_t>(own == containers.end() ? 0 : own - containers.begin());
  const Path place = Path::of("spec.containers") / index / "resources.requests";
  pod = replaced(pod.view(), place, merged(part_at(pod.view(), place), Json{requests}.view()));

  const auto add = [&pod](std::string_view part, std::string_view key, JsonView value) {
    if (value)
      pod.set({part, key}, value.is_list() ? joined(pod[part][key], value) : merged(pod[part][key], value));
  };
  add("metadata", "labels", role["labels"]);
  add("metadata", "annotations", role["annotations"]);
  add("spec", "nodeSelector", spec["nodeSelector"]);
  add("spec", "containers", role["sidecars"]);
  for (const char* key :
       {"nodeSelector", "tolerations", "affinity", "initContainers", "schedulerName", "priorityClassName"})
    add("spec", key, role[key]);
  if (spec["batchScheduler"].text() != "kube-scheduler") add("spec", "schedulerName", spec["batchScheduler"]);
  return pod;
}

}  // namespace

Result<Roles> spark_roles(JsonView object, const TemplateFinder& /*find*/) {
  Settings settings{object};
  Roles roles;
  for (const std::string name : {"driver", "executor"}) {
    const JsonView role = object["spec"][name];
    const std::string container = "spark-kubernetes-" + name;
    Json stand_in;
    stand_in.append({"spec", "containers"}, Json::object({{"name", container}}));
    Json start = role["template"] ? Json{role["template"]} : stand_in;
    if (start["spec"]["containers"].items().empty())
      start.set({"spec", "containers"}, stand_in["spec"]["containers"]);
    roles.push_back(
        {.set = {name, name == "driver" ? 1 : executor_count(settings),
                 pod_of(object["spec"], role, std::move(start), container, requests_of(settings, name))},
         .place = Path::of("spec") / name / "template",
         .stand_in = std::move(stand_in)});
  }
  if (const auto& error = settings.error()) return fail(*error);
  return roles;
}

}  // namespace gangway::kube
