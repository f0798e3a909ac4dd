#pragma once

// The syntax of Slurm's files and exports.

#include "base/text.h"
#include "importer/site.h"

namespace gangway::importer {

// slurm.conf, or one of the files beside it.
struct ConfFile {
  Record cluster;
  // The lines that define something, such as NodeName=, each after the settings of its kind's DEFAULT lines.
  std::vector<Record> things;

  // By the key of their heads.
  std::vector<Record*> all(std::string_view keys);
};

Result<ConfFile> read_conf_file(Ledger& ledger, const std::string& path);
// Empty where there is no such file beside `path`.
Result<ConfFile> read_conf_beside(Ledger& ledger, const std::string& path, std::string_view name);

// The lines of `sacctmgr dump`. A head's key is Cluster, Parent, Account, User or QOS.
Result<std::vector<Record>> read_dump(Ledger& ledger, sim::LogFile& file);

// What a command prints with -P or -p, or that as a spreadsheet saves it.
class ParsableTable {
 public:
  // `needed` are headings, between blanks. `command` is what makes the file.
  static Result<ParsableTable> open(Ledger& ledger, sim::LogFile& file, std::string_view needed,
                                    std::string_view command);

  // False at the end. A row with too few or too many cells goes into the ledger.
  bool next_row();
  // Empty where there is no such column.
  [[nodiscard]] std::string_view operator[](std::string_view heading) const;
  [[nodiscard]] const Names& headings() const { return table_.headings(); }
  [[nodiscard]] std::string_view line() const { return trim(table_.line()); }

 private:
  ParsableTable(Ledger& ledger, sim::LogFile& file) : ledger_{&ledger}, file_{&file}, table_{file} {}

  Ledger* ledger_;
  sim::LogFile* file_;
  sim::LogTable table_;
};

}  // namespace gangway::importer
