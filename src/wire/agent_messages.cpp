#include "wire/agent_messages.h"

#include "wire/node_schemas.h"

namespace gangway::wire {

template <>
struct Schema<Greeting> : Fields<&Greeting::version, &Greeting::report> {};
template <>
struct Schema<Heartbeat> : Fields<&Heartbeat::load_hundredths, &Heartbeat::free_memory> {};
template <>
struct Schema<Welcome> : Fields<&Welcome::heartbeat_interval> {};
template <>
struct Schema<Rejection> : Fields<&Rejection::error> {};
template <>
struct Schema<Order> : Fields<&Order::order, &Order::script, &Order::environment> {};

GANGWAY_CODEC(FromAgent);
GANGWAY_CODEC(ToAgent);

}  // namespace gangway::wire
