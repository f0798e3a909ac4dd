#pragma once

namespace gangway::choose {

// The text of catalog/schedulers.yaml.
const char* built_in_catalog();

}  // namespace gangway::choose
