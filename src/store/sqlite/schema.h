#pragma once

#include <span>

#include "store/sqlite/database.h"

namespace gangway::store::sqlite {

// SQL scripts. A store's format is how many of them it has had.
using Migrations = std::span<const char* const>;
Migrations migrations();

// Makes the tables of a new store.
void create_schema(Database& database);

// Brings an older store up to date. Throws, having written nothing, if it is newer or is no store.
void upgrade_schema(Database& database, Migrations known = migrations());

}  // namespace gangway::store::sqlite
