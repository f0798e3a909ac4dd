#include "wire/agent_messages.h"

#include "wire/execution_schemas.h"
#include "wire/node_schemas.h"

namespace gangway::wire {

template <>
struct Schema<Greeting> : Fields<&Greeting::version, &Greeting::report> {};
template <>
struct Schema<Heartbeat>
    : Fields<&Heartbeat::load_hundredths, &Heartbeat::free_memory, &Heartbeat::awaiting_users> {};
template <>
struct Schema<Welcome> : Fields<&Welcome::heartbeat_interval> {};
template <>
struct Schema<Rejection> : Fields<&Rejection::error> {};
template <>
struct Schema<Order> : Fields<&Order::order, &Order::script, &Order::environment, &Order::ticket> {};

template <>
struct Schema<Hello> : Fields<&Hello::version, &Hello::name> {};
template <>
struct Schema<Renew> : Fields<&Renew::public_key> {};
template <>
struct Schema<Settings> : Fields<&Settings::rules, &Settings::revoked, &Settings::controllers> {};
template <>
struct Schema<Pulse> : Fields<> {};
template <>
struct Schema<Renewed> : Fields<&Renewed::certificate> {};

GANGWAY_CODEC(FromAgent);
GANGWAY_CODEC(ToAgent);

}  // namespace gangway::wire
