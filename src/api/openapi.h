#pragma once

#include "cli/common/json.h"

namespace gangway::api {

// OpenAPI 3.1, from the tables of routes and schemas.
const cli::Json& openapi_json();

}  // namespace gangway::api
