#include "config/with_listen.h"

#include <fmt/core.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "base/text.h"

namespace gangway::config {
namespace {

std::string edited(const std::string& yaml, std::string_view address) {
  YAML::Node root = YAML::Load(yaml);
  if (root.IsMap() && (root.Style() == YAML::EmitterStyle::Flow || yaml.find('\0') != std::string::npos)) {
    root.SetStyle(YAML::EmitterStyle::Block);
    return edited(root.size() == 0 ? "" : YAML::Dump(root), address);
  }
  std::vector<std::string_view> lines = split(yaml, '\n');
  int indent = 0;
  for (const auto& entry : root.IsMap() ? root : YAML::Node{}) {
    const YAML::Mark key = entry.first.Mark();
    indent = key.column;
    if (entry.first.Scalar() != "listen") continue;
    const int last = entry.second.IsNull() ? key.line : std::max(key.line, entry.second.Mark().line);
    lines.erase(lines.begin() + key.line, lines.begin() + last + 1);
    break;
  }
  while (!lines.empty() && (trim(lines.back()).empty() || trim(lines.back()) == "...")) lines.pop_back();
  std::string text;
  for (const std::string_view line : lines) text += fmt::format("{}\n", line);
  return fmt::format("{}\n{:{}}listen: \"{}\"\n", text, "", indent, address);
}

}  // namespace

std::string with_listen(const std::string& yaml, std::string_view address) {
  try {
    return edited(yaml, address);
  } catch (const YAML::Exception&) {
    // Whoever loads it names the fault.
    return yaml;
  }
}

}  // namespace gangway::config
