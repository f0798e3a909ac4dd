#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "os/descriptor.h"

// How a command reaches the keeper of a node, to speak wire/stream_messages.h with it.
namespace gangway {

// The node is on another host, so that this host's agent and that one's carry the connection. It then opens
// whether or not the node can be reached, and may break while the step goes on.
bool needs_relay(std::string_view address);
// `address` is a NodeSpec::stream_address.
Result<os::Descriptor> connect_to_node(const std::string& address);

}  // namespace gangway
