#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "cli/common/json.h"
#include "cli/common/options.h"
#include "cli/common/terminal.h"
#include "cli/host/checkup.h"
#include "cli/host/commands.h"
#include "cli/native/json_values.h"
#include "cli/native/up_directory.h"
#include "client/client.h"
#include "os/files.h"

namespace gangway::cli {
namespace {

struct DoctorSettings {
  bool json = false;
  bool help = false;
};

constexpr auto kOptions = std::to_array<Option<DoctorSettings>>({
    {{"json", 0, "", "print JSON"}, set_flag<DoctorSettings, &DoctorSettings::json>},
    {{"help", 'h', "", "show this help"}, set_flag<DoctorSettings, &DoctorSettings::help>},
});

constexpr std::string_view kUsage = R"(Usage: gangway doctor [DIR] [OPTION...]

Checks this host's part in its cluster, and says how to fix what it finds. It changes nothing,
and exits 1 if a check fails. Run it as root, who alone can read the host's certificate.
DIR defaults to the directory of the cluster that other commands would use.

)";

constexpr std::array<std::string_view, 3> kVerdicts{"ok", "warning", "failed"};

void print_findings(const std::vector<Finding>& findings, bool as_json) {
  Json all = Json::array();
  for (const auto& [topic, verdict, text, fix] : findings) {
    const std::string_view word = kVerdicts.at(static_cast<std::size_t>(verdict));
    all.push(Json::object({{"topic", topic}, {"verdict", word}, {"text", text}, {"fix", text_or_null(fix)}}));
    if (as_json) continue;
    print_line(fmt::format("{:<9}{:<13}{}", word, topic, without_controls(text)));
    if (!fix.empty()) print_line(fmt::format("{:<22}fix: {}", "", without_controls(fix)));
  }
  if (as_json) print_line(printable(Json::object({{"checks", all}}).text()));
}

Result<> doctor(int argc, char** argv) {
  DoctorSettings settings;
  const auto operands = read_options(argc, argv, kOptions, settings);
  if (!operands) return fail(operands.error());
  if (settings.help) {
    print(std::string{kUsage} + option_help(kOptions));
    return {};
  }
  const Result<os::ClusterDirectory> directory =
      operands->empty()
          ? os::ClusterDirectory{os::parent_directory(os::parent_directory(Client{}.socket_path()))}
          : directory_from(*operands);
  if (!directory) return fail(directory.error());
  const std::vector<Finding> findings = check_host(*directory);
  print_findings(findings, settings.json);
  return std::ranges::count(findings, Verdict::Failed, &Finding::verdict) == 0 ? Result<>{} : fail(Error{});
}

}  // namespace

int doctor_main(int argc, char** argv) { return exit_status("gangway doctor", doctor(argc, argv)); }

}  // namespace gangway::cli
