#pragma once

#include "importer/site.h"

namespace gangway::cli {

// What became of each setting, and then what was `done`. Like settings share a line unless `in_full`.
void print_report(const importer::Ledger& ledger, const importer::Names& done, bool in_full);
void print_json_report(const importer::Ledger& ledger, const importer::Names& done);

}  // namespace gangway::cli
