#include "cli/pbs/commands.h"

#include <algorithm>
#include <array>

#include "base/base_name.h"

namespace gangway::pbs {
namespace {

constexpr std::array kManuals{&kQsub,     &kQstat,     &kQdel,    &kQhold,  &kQrls,     &kQalter,
                              &kQselect,  &kQsig,      &kQrerun,  &kQmove,  &kPbsnodes, &kPbsRsub,
                              &kPbsRstat, &kPbsRalter, &kPbsRdel, &kPbsdsh, &kPbsTmrsh, &kTracejob};

int run_by_name(int argc, char** argv) {
  std::string_view name = argv[0];
  name = base_name(name);
  return run_command(**std::ranges::find(kManuals, name, &Manual::name), argc, argv);
}

}  // namespace

std::span<const Manual* const> manuals() { return kManuals; }

std::span<const cli::Command> commands() {
  static const auto kCommands = [] {
    std::array<cli::Command, kManuals.size()> all{};
    std::ranges::transform(kManuals, all.begin(), [](const Manual* manual) {
      return cli::Command{manual->name, run_by_name, manual->summary};
    });
    return all;
  }();
  return kCommands;
}

}  // namespace gangway::pbs
