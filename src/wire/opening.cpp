#include "wire/opening.h"

#include "wire/record_schemas.h"

namespace gangway::wire {

template <>
struct Schema<OpenAgent> : Fields<> {};
template <>
struct Schema<OpenCommand> : Fields<&OpenCommand::uid, &OpenCommand::gid, &OpenCommand::user> {};
template <>
struct Schema<Join> : Fields<&Join::token, &Join::name, &Join::public_key> {};
template <>
struct Schema<Knock> : Fields<> {};
template <>
struct Schema<Admission>
    : Fields<&Admission::error, &Admission::now, &Admission::certificate, &Admission::authority> {};

GANGWAY_CODEC(Opening);
GANGWAY_CODEC(Admission);

}  // namespace gangway::wire
