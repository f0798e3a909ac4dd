#include "agent/display_plan.h"

#include "base/environment_block.h"
#include "base/text.h"
#include "dialect/slurm/file_pattern.h"

namespace gangway::agent {

void plan_display(wire::KeeperLaunch& launch, const LaunchStep& order, const LaunchSite& site) {
  const Step& step = order.step;
  const auto asked = launch.has_client ? step.spec->program.record.find(slurm::kDisplayKey) : std::nullopt;
  if (!asked) return;
  // On this node they would name some other display.
  launch.environment = Variables{}.over(
      launch.environment, [](std::string_view name) { return name == "DISPLAY" || name == "XAUTHORITY"; });
  const std::vector<std::string_view> words = split(*asked, ',');
  const bool is_first = site.node == step.slots.front().node;
  const bool is_last = site.node == step.slots.back().node;
  if (contains(words, "all") || (is_last && contains(words, "last")) ||
      (is_first && (contains(words, "first") || contains(words, "batch")))) {
    launch.display = {.screen = parse_number<std::uint32_t>(words.back()).value_or(0),
                      .tmp_place = site.rules.execution.confinement.tmp_dir,
                      .tmp_tag = site.cluster_tag};
  }
}

}  // namespace gangway::agent
