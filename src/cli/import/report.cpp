#include "cli/import/report.h"

#include <fmt/core.h>

#include <array>

#include "base/text.h"
#include "cli/common/json.h"
#include "cli/common/terminal.h"
#include "cli/native/json_values.h"

namespace gangway::cli {
namespace {

using importer::Setting;
using importer::Verdict;

struct Section {
  Verdict verdict;
  std::string_view code;
  std::string_view heading;
};

// What needs attention comes last, where a terminal leaves it in view.
constexpr auto kSections = std::to_array<Section>({
    {Verdict::CarriedOver, "carried_over", "Carried over"},
    {Verdict::NotNeeded, "not_needed", "Not needed"},
    {Verdict::Unsupported, "unsupported", "Unsupported"},
    {Verdict::Unreadable, "unreadable", "Could not be read"},
});

void print_finding(const importer::Finding& finding) {
  const Setting& setting = *finding.first;
  print_line(without_controls(
      fmt::format("  {}{}{}", finding.text(), setting.target.empty() ? "" : " -> ", setting.target)));
  if (!setting.note.empty()) print_line("      " + without_controls(setting.note));
}

}  // namespace

void print_report(const importer::Ledger& ledger, const importer::Names& done, bool in_full) {
  importer::Names counts;
  for (const Section& section : kSections) {
    const std::size_t count = ledger.count(section.verdict);
    if (count == 0) continue;
    counts.push_back(fmt::format("{} {}", count, lower_case(section.heading)));
    print_line(fmt::format("{}:", section.heading));
    if (in_full) {
      for (const Setting& setting : ledger.settings()) {
        if (setting.verdict == section.verdict) print_finding({&setting, 1});
      }
    } else {
      for (const importer::Finding& finding : ledger.findings(section.verdict)) print_finding(finding);
    }
    print_line("");
  }
  print_line(fmt::format("Settings: {}.", join(counts, ", ")));
  for (const std::string& sentence : done) print_line(printable(sentence));
}

void print_json_report(const importer::Ledger& ledger, const importer::Names& done) {
  Json settings = Json::array();
  for (const Setting& setting : ledger.settings()) {
    for (const Section& section : kSections) {
      if (setting.verdict != section.verdict) continue;
      settings.push(Json::object({{"place", setting.place},
                                  {"subject", text_or_null(setting.subject)},
                                  {"key", setting.key},
                                  {"value", text_or_null(setting.value)},
                                  {"verdict", section.code},
                                  {"target", text_or_null(setting.target)},
                                  {"note", text_or_null(setting.note)}}));
    }
  }
  print_line(Json::object({{"settings", settings}, {"done", done}}).text());
}

}  // namespace gangway::cli
