#pragma once

#include <memory>
#include <string>

#include "store/store.h"

namespace gangway::store::sqlite {

// Makes the file if there is none. One that is damaged or too new is refused and left as it is.
Result<std::unique_ptr<Store>> open_store(const std::string& path);

}  // namespace gangway::store::sqlite
