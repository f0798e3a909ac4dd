#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "model/period.h"
#include "model/run_record.h"
#include "wire/calls.h"

namespace gangway::report {

// Deals runs out to periods. Its sums are whole numbers, so the parts add up to the whole however it is cut.
class UsageTally {
 public:
  static constexpr std::size_t kMostRows = 200'000;

  // `own_cluster` names the runs that name none.
  UsageTally(wire::ReportUsage call, TimeZone zone, std::string own_cluster, Instant now);

  void add(const Job& attempt);
  void add(const RunRecord& run);
  [[nodiscard]] Result<> check() const;
  UsageReport finish() &&;

 private:
  [[nodiscard]] bool matches(const RunRecord& run) const;
  [[nodiscard]] std::string key_of(const RunRecord& run, UsageKey key) const;
  // Makes `period_` the one that holds the moment.
  UsageTotals& totals_at(Instant moment, const std::vector<std::string>& keys);

  wire::ReportUsage call_;
  TimeZone zone_;
  std::string own_cluster_;
  Instant now_;
  Window period_;
  std::map<Instant, std::map<std::vector<std::string>, UsageTotals>> rows_;
  std::size_t row_count_ = 0;
};

}  // namespace gangway::report
