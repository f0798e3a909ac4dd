#pragma once

#include <cstddef>

#include "store/postgres/connection.h"

namespace gangway::store::postgres {

// Makes the tables, unless the database has the schema "gangway". Several may try at once.
void create_schema(Connection& connection);

// Throws, having written nothing, if the store is missing, damaged or newer than this program.
std::size_t format_of(Connection& connection);

// Brings an older store up to date. Only its leader may.
void upgrade_schema(Connection& connection);

}  // namespace gangway::store::postgres
