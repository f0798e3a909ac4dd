#pragma once

#include "store/sqlite/database.h"

namespace gangway::store::sqlite {

// Makes the tables of a new store.
void create_schema(Database& database);

// Brings an older store up to date. Throws, having written nothing, if it is newer or is no store.
void upgrade_schema(Database& database);

}  // namespace gangway::store::sqlite
