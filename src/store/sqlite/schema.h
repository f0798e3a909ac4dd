#pragma once

#include <span>

#include "store/sqlite/database.h"

namespace gangway::store::sqlite {

// SQL scripts. A store's format is how many of them it has had.
using Migrations = std::span<const char* const>;
Migrations migrations();

// Makes the tables of a new store.
void create_schema(Database& database);

// Throws if it is newer than those known, or is no store.
std::size_t format_of(Database& database, Migrations known = migrations());

// Brings an older store up to date. Where `format_of` throws, it writes nothing.
void upgrade_schema(Database& database, Migrations known = migrations());

}  // namespace gangway::store::sqlite
