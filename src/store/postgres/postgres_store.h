#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "store/store.h"

namespace gangway::store::postgres {

// Makes the tables if the database has none. One that is damaged or too new is refused and left as it is.
Result<> create_store(const std::string& url);

// For the leader of `epoch`. Once another has taken over, commits fail with Fault::Stale.
Result<std::unique_ptr<Store>> open_store(const std::string& url, std::int64_t epoch);
// Begins an epoch of its own. Fails with Fault::Busy while a controller leads.
Result<std::unique_ptr<Store>> open_store(const std::string& url);

}  // namespace gangway::store::postgres
