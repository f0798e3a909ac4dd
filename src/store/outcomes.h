#pragma once

// How whole jobs and arrays ended, summed up from any store's rows.

#include <optional>
#include <vector>

#include "model/job_filter.h"
#include "store/store.h"
#include "wire/calls.h"

namespace gangway::store {

// Ids that the store does not know are left out.
Result<std::vector<Fate>> fates_of(Reader& reader, const std::vector<JobId>& ids);

// Empty if the reference names nothing.
Result<std::optional<wire::Ending>> ending_of(Reader& reader, const JobRef& ref);

// The records that the references name, by rising id.
Result<std::vector<JobId>> ids_named(Reader& reader, const std::vector<JobRef>& refs);

}  // namespace gangway::store
