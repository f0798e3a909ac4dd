#pragma once

#include <cstdint>

#include "model/job.h"

namespace gangway {

// How many jobs a record stands for: one, or each task of a range.
inline std::uint64_t task_total(const Job& job) { return job.array.is_set() ? job.array->indices.size() : 1; }

}  // namespace gangway
