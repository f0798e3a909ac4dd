#pragma once

#include <memory>

#include "store/sql/session.h"
#include "store/store.h"

namespace gangway::store::sql {

std::unique_ptr<Reader> reader_on(std::shared_ptr<Session> session);

}  // namespace gangway::store::sql
