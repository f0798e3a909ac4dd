#pragma once

// The tables of sacctmgr and sshare.

#include <string>
#include <string_view>
#include <vector>

#include "cli/common/table.h"

namespace gangway::cli {

struct AccountingStyle {
  bool no_header = false;
  bool parsable = false;
  bool ends_with_bar = false;
};

class AccountingTable {
 public:
  explicit AccountingTable(AccountingStyle style) : style_{style} {}

  // `item` is NAME[%WIDTH] as typed, where a width below zero aligns left. `usual` is such a width too.
  void add_column(std::string_view heading, int usual, std::string_view item);
  void print_headings() const;
  void print_row(const std::vector<std::string>& texts) const;

 private:
  AccountingStyle style_;
  std::vector<std::string> headings_;
  std::vector<Cell> cells_;
};

}  // namespace gangway::cli
