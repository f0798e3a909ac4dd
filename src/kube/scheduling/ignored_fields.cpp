#include "kube/scheduling/ignored_fields.h"

#include <fmt/core.h>

#include <array>

#include "base/text.h"

namespace gangway::kube {
namespace {

constexpr std::array kGroupFields{"scheduleTimeoutSeconds", "networkTopology", "subGroupPolicy"};
constexpr std::array kAnnotations{"kueue.x-k8s.io/job-min-parallelism",       "kueue.x-k8s.io/elastic-job",
                                  "kueue.x-k8s.io/podset-preferred-topology", "volcano.sh/cooldown-time",
                                  "volcano.sh/numa-topology-policy",          "volcano.sh/revocable-zone",
                                  "yunikorn.apache.org/allow-preemption"};

}  // namespace

void announce_ignored_fields(World& world, const ObjectRef& object, const Labels& annotations,
                             JsonView spec) {
  std::vector<std::string> ignored;
  for (const char* field : kGroupFields) {
    if (spec[field]) ignored.push_back(fmt::format("spec.{}", field));
  }
  for (const char* key : kAnnotations) {
    if (annotations.contains(key)) ignored.push_back(fmt::format("the annotation {}", key));
  }
  if (!ignored.empty() && world.serves(object.name_space))
    world.client.announce({object, "FieldWithoutEffect", "Gangway does not act on " + join(ignored, ", ")});
}

}  // namespace gangway::kube
