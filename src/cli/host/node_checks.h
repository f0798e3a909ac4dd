#pragma once

#include <string>
#include <vector>

#include "cli/host/checkup.h"
#include "client/client.h"
#include "net/certificates.h"

namespace gangway::cli {

// How those of NodeSpec::unenforced begin that are about hidden GPUs.
inline constexpr std::string_view kHidingGap = "hide_gpus: ";

// For a node on this host: what it keeps back for logins, whether it hides its GPUs, and stray processes.
void check_shared_machine(std::vector<Finding>& findings, const NodeView& view, const Policy& policy);
// For a host that joins at every boot: whether the next one will succeed.
void check_credential(std::vector<Finding>& findings, const net::Identity& host, Client& client);

}  // namespace gangway::cli
