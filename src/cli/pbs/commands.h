#pragma once

#include "cli/common/command.h"
#include "cli/pbs/command_line.h"

namespace gangway::pbs {

// Each is run through a link of its name, or as `gangway NAME`.
std::span<const cli::Command> commands();
std::span<const Manual* const> manuals();

extern const Manual kQsub;
extern const Manual kQstat;
extern const Manual kQdel;
extern const Manual kQhold;
extern const Manual kQrls;
extern const Manual kQalter;
extern const Manual kQselect;
extern const Manual kQsig;
extern const Manual kQrerun;
extern const Manual kQmove;
extern const Manual kPbsnodes;
extern const Manual kPbsRsub;
extern const Manual kPbsRstat;
extern const Manual kPbsRalter;
extern const Manual kPbsRdel;
extern const Manual kPbsdsh;
extern const Manual kPbsTmrsh;
extern const Manual kTracejob;

}  // namespace gangway::pbs
