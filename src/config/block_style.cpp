#include "config/block_style.h"

#include <yaml-cpp/yaml.h>

namespace gangway::config {

std::string in_block_style(const std::string& yaml) {
  try {
    YAML::Node root = YAML::Load(yaml);
    if (root.Style() != YAML::EmitterStyle::Flow) return yaml;
    root.SetStyle(YAML::EmitterStyle::Block);
    return YAML::Dump(root) + '\n';
  } catch (const YAML::Exception&) {
    // Whoever loads it names the fault.
    return yaml;
  }
}

}  // namespace gangway::config
