#pragma once

#include "model/report.h"
#include "store/store.h"
#include "wire/calls.h"

namespace gangway::report {

// Reads the audit log, a few entries at a time, until it has a page.
class AuditSearch {
 public:
  // With `only_uid`, the entries of other users are left out.
  static Result<AuditSearch> begin(wire::ReportAudit call, std::optional<std::uint32_t> only_uid);

  Result<> advance(store::Reader& reader);
  [[nodiscard]] bool at_end() const { return is_over_; }
  AuditReport finish() && { return std::move(report_); }

 private:
  [[nodiscard]] bool matches(const store::CallRecord& entry) const;

  wire::ReportAudit call_;
  std::optional<std::uint32_t> only_uid_;
  store::CallRecord last_;
  bool is_over_ = false;
  AuditReport report_;
};

}  // namespace gangway::report
