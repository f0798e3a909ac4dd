#pragma once

#include <map>
#include <string>

#include "model/report.h"
#include "wire/calls.h"

namespace gangway::report {

class EfficiencyTally {
 public:
  explicit EfficiencyTally(wire::ReportEfficiency call) : call_{std::move(call)} {}

  void add(const Job& attempt);
  EfficiencyReport finish() &&;

 private:
  struct Entry {
    EfficiencyRow row;
    Instant latest_end;
  };
  void keep_worst(std::size_t count);

  wire::ReportEfficiency call_;
  std::map<std::string, Entry> entries_;
  EfficiencyReport report_;
};

}  // namespace gangway::report
