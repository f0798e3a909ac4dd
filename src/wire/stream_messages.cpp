#include "wire/stream_messages.h"

#include "wire/record_schemas.h"

namespace gangway::wire {

template <>
struct Schema<stream::Attach>
    : Fields<&stream::Attach::version, &stream::Attach::key, &stream::Attach::offset> {};
template <>
struct Schema<stream::OutputTaken> : Fields<&stream::OutputTaken::offset> {};
template <>
struct Schema<stream::Input>
    : Fields<&stream::Input::offset, &stream::Input::bytes, &stream::Input::is_last> {};
template <>
struct Schema<stream::Signal> : Fields<&stream::Signal::signal> {};
template <>
struct Schema<stream::Stop> : Fields<&stream::Stop::without_grace> {};
template <>
struct Schema<stream::Resize> : Fields<&stream::Resize::rows, &stream::Resize::columns> {};

template <>
struct Schema<stream::Refused> : Fields<&stream::Refused::error> {};
template <>
struct Schema<stream::Begun> : Fields<> {};
template <>
struct Schema<stream::Output>
    : Fields<&stream::Output::rank, &stream::Output::is_error, &stream::Output::bytes> {};
template <>
struct Schema<stream::InputTaken> : Fields<&stream::InputTaken::offset, &stream::InputTaken::is_closed> {};
template <>
struct Schema<stream::TaskEnded> : Fields<&stream::TaskEnded::rank, &stream::TaskEnded::exit> {};
template <>
struct Schema<stream::Stopping> : Fields<&stream::Stopping::cause, &stream::Stopping::grace> {};
template <>
struct Schema<stream::Finished> : Fields<> {};

GANGWAY_CODEC(stream::FromClient);
GANGWAY_CODEC(stream::ToClient);

}  // namespace gangway::wire
