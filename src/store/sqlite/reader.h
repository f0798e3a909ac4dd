#pragma once

#include <memory>
#include <string>

#include "store/store.h"

namespace gangway::store::sqlite {

Result<std::unique_ptr<Reader>> open_reader(const std::string& path);

}  // namespace gangway::store::sqlite
