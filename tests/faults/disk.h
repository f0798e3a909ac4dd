#pragma once

#include <functional>
#include <memory>

#include "faults/world.h"
#include "store/store.h"

namespace gangway::faults {

// The controller's store: the real SQL, over SQLite in memory, behind a disk that fails.
class Disk {
 public:
  // It starts empty. `on_stored` sees each batch once, as it lands.
  explicit Disk(std::function<void(const store::Batch&)> on_stored);

  // For one life of the controller.
  std::unique_ptr<store::Store> open();
  // These meet no faults.
  static void write(const store::Batch& batch);
  static Snapshot load();

  Time full_until{};
  Time failing_until{};
  Fault failure = Fault::System;
  // Each try of a commit passes two boundaries, before and after it lands. They count from 1.
  std::uint64_t boundaries = 0;
  std::uint64_t fatal_boundary = 0;

 private:
  class Store;

  std::function<void(const store::Batch&)> on_stored_;
};

}  // namespace gangway::faults
