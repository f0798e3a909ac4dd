#pragma once

#include "choose/verdict.h"
#include "cli/common/json.h"

namespace gangway::cli {

// "arch=x86_64,arm64".
std::string as_argument(const choose::Question& question, const choose::Answers& answers);
// "3 fit, 10 unsure, 4 ruled out".
std::string results_tally(const choose::Catalog& catalog, const choose::Answers& answers);
std::string results_text(const choose::Catalog& catalog, const choose::Answers& answers);
Json results_json(const choose::Catalog& catalog, const choose::Answers& answers);

}  // namespace gangway::cli
