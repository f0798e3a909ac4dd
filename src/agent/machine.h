#pragma once

#include "agent/agent.h"
#include "model/node.h"
#include "wire/agent_messages.h"

namespace gangway::agent {

NodeSpec describe_machine(const Options& options);
wire::Heartbeat measure_machine();

}  // namespace gangway::agent
