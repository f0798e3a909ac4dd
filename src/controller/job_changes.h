#pragma once

#include <variant>

#include "wire/calls.h"

namespace gangway::controller {

// Null unless the call updates jobs.
inline const JobChanges* changes_in(const wire::Call& call) {
  const auto* control = std::get_if<ControlJobs>(&call);
  const auto* update = control != nullptr ? std::get_if<action::Update>(&control->action) : nullptr;
  return update != nullptr ? &update->changes : nullptr;
}

}  // namespace gangway::controller
