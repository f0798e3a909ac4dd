#pragma once

#include "wire/api_calls.h"
#include "wire/schema.h"

namespace gangway::wire {

template <>
struct Schema<EventCursor> : Fields<&EventCursor::run, &EventCursor::number, &EventCursor::at> {};

}  // namespace gangway::wire
