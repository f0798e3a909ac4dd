#pragma once

// The routes for priority classes.

#include "api/route.h"
#include "model/policy.h"

namespace gangway::api {

Json class_json(const PriorityClass& one);

}  // namespace gangway::api
