#pragma once

// The tables that both stores have, taken whole.

#include "store/sql/session.h"

namespace gangway::store::sql {

// Throws if one is missing, or lacks a column.
void check_tables(Session& session);

// Makes those of `to` what those of `from` were at one commit. `to` must be in a transaction.
void copy_tables(Session& from, Session& to);

}  // namespace gangway::store::sql
