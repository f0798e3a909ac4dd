#include "wire/stream_messages.h"

#include "base/secret.h"
#include "wire/record_schemas.h"

namespace gangway::wire {

bool stream::is_admitted(const Attach& attach, std::uint32_t uid, std::uint32_t owner,
                         std::string_view ticket) {
  if (!attach.is_relayed && (uid == 0 || uid == owner)) return true;
  return !ticket.empty() && is_same_secret(ticket, attach.ticket);
}

template <>
struct Schema<stream::Attach>
    : Fields<&stream::Attach::version, &stream::Attach::key, &stream::Attach::offset,
             &stream::Attach::purpose, &stream::Attach::ticket, &stream::Attach::is_relayed,
             &stream::Attach::x_client> {};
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
struct Schema<stream::Finished> : Fields<&stream::Finished::ran_out_of_memory> {};

template <>
struct Schema<stream::Left> : Fields<> {};
template <>
struct Schema<stream::Measured> : Fields<&stream::Measured::usage> {};
template <>
struct Schema<stream::ExchangeWanted> : Fields<> {};
template <>
struct Schema<stream::Segment> : Fields<&stream::Segment::offset, &stream::Segment::bytes,
                                        &stream::Segment::taken, &stream::Segment::is_last> {};
template <>
struct Schema<stream::DisplayWanted>
    : Fields<&stream::DisplayWanted::x_client, &stream::DisplayWanted::greeting> {};

GANGWAY_CODEC(stream::FromClient);
GANGWAY_CODEC(stream::ToClient);

}  // namespace gangway::wire
