#include "kube/workloads/documents.h"

#include <span>

#include "base/text.h"

namespace gangway::kube {
namespace {

// NOLINTNEXTLINE(misc-no-recursion): as deep as the path
Json replaced_below(JsonView root, std::span<const std::string> steps, const Json& value) {
  if (steps.empty()) return value;
  if (root.is_list()) {
    Json list = Json::list();
    std::size_t index = 0;
    for (const JsonView item : root.items()) {
      const bool is_on_path = std::to_string(index++) == steps.front();
      list.append({}, is_on_path ? replaced_below(item, steps.subspan(1), value) : Json{item});
    }
    return list;
  }
  Json object = root;
  if (Json part = replaced_below(root[steps.front()], steps.subspan(1), value); part.view()) {
    object.set({steps.front()}, std::move(part));
  } else {
    object.erase({steps.front()});
  }
  return object.view().members().empty() ? Json{} : object;
}

}  // namespace

Path Path::of(std::string_view dotted) { return {split_list(dotted, '.')}; }

Path Path::operator/(std::string_view dotted) const {
  Path longer = *this;
  for (std::string& step : split_list(dotted, '.')) longer.steps.push_back(std::move(step));
  return longer;
}

Path Path::operator/(std::size_t index) const { return *this / std::to_string(index); }

std::string Path::text() const {
  std::string text;
  for (const std::string& step : steps) {
    if (parse_number<std::size_t>(step)) {
      text += '[' + step + ']';
    } else {
      text += text.empty() ? step : '.' + step;
    }
  }
  return text;
}

JsonView part_at(JsonView root, const Path& path) {
  for (const std::string& step : path.steps) {
    const std::vector<JsonView> items = root.items();
    const std::size_t index = parse_number<std::size_t>(step).value_or(items.size());
    root = index < items.size() ? items[index] : root[step];
  }
  return root;
}

Json replaced(JsonView root, const Path& path, const Json& value) {
  return replaced_below(root, path.steps, value);
}

// NOLINTNEXTLINE(misc-no-recursion): parsing limits the depth
Json merge_patch(JsonView before, JsonView after) {
  if (!before.is_object() || !after.is_object()) return after;
  Json patch = Json::object();
  for (const auto& [key, value] : before.members()) {
    if (value && !after[key]) patch.set({key}, {});
  }
  for (const auto& [key, value] : after.members()) {
    if (value && value != before[key]) patch.set({key}, merge_patch(before[key], value));
  }
  return patch;
}

// NOLINTNEXTLINE(misc-no-recursion): parsing limits the depth
Json merged(JsonView before, JsonView patch) {
  if (!patch.is_object()) return patch;
  Json after = before.is_object() ? Json{before} : Json::object();
  for (const auto& [key, value] : patch.members()) {
    if (value) {
      after.set({key}, merged(before[key], value));
    } else {
      after.erase({key});
    }
  }
  return after;
}

Json joined(JsonView first, JsonView second) {
  Json list;
  for (const JsonView item : first.items()) list.append({}, item);
  for (const JsonView item : second.items()) list.append({}, item);
  return list;
}

}  // namespace gangway::kube
