#pragma once

namespace gangway::controller {

// For an edge that learns of its nodes and partitions only after the controller has started. A job would be
// refused for lack of them, so its client is made to ask again.
class WarmUp {
 public:
  virtual ~WarmUp() = default;
  [[nodiscard]] virtual bool is_warming_up() const = 0;
};

}  // namespace gangway::controller
