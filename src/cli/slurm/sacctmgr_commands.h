#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/slurm/accounting_table.h"
#include "cli/slurm/sacctmgr_fields.h"

namespace gangway::cli::sacctmgr {

struct Options : AccountingStyle {
  bool with_associations = false;
  bool immediate = false;
  bool read_only = false;
  bool quiet = false;
  bool help = false;
  bool version = false;
};

// Which accounts, users or classes a command is about: for each field, the values that are wanted.
class Conditions {
 public:
  explicit Conditions(Kind kind) : kind_{kind} {}

  // A bare list of names, FIELD=LIST or "where".
  Result<> add(std::string_view word);
  [[nodiscard]] bool empty() const { return wanted_.empty(); }
  // Empty if there is no condition on the field.
  [[nodiscard]] std::vector<std::string> wanted(std::string_view field) const;
  // By the tree of accounts; users by name. With `pairs`, one for each of a user's accounts, or an account's
  // users.
  [[nodiscard]] std::vector<Subject> select(const wire::ClusterInfo& info, Policy& policy, bool pairs) const;

 private:
  [[nodiscard]] bool admit(const Subject& subject) const;

  Kind kind_;
  std::map<const Field*, std::vector<std::string>> wanted_;
};

// `words` follow the entity. An error's text is the whole message.
Result<> show(Kind kind, scontrol::Words words, const Options& options);
Result<> add(Kind kind, scontrol::Words words, const Options& options);
Result<> modify(Kind kind, scontrol::Words words, const Options& options);
Result<> remove(Kind kind, scontrol::Words words, const Options& options);

}  // namespace gangway::cli::sacctmgr
