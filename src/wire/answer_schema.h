#pragma once

#include "wire/calls.h"
#include "wire/schema.h"

namespace gangway::wire {

template <class Reply>
struct Schema<Answer<Reply>>
    : Fields<&Answer<Reply>::error, &Answer<Reply>::more, &Answer<Reply>::reply, &Answer<Reply>::notices> {};

}  // namespace gangway::wire
