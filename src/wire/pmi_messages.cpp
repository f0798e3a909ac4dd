#include "wire/pmi_messages.h"

#include "wire/schema.h"

namespace gangway::wire {

template <>
struct Schema<pmi::Plan> : Fields<&pmi::Plan::program, &pmi::Plan::name, &pmi::Plan::nodes, &pmi::Plan::ranks,
                                  &pmi::Plan::slot, &pmi::Plan::gives_sockets, &pmi::Plan::keeps_tasks_apart,
                                  &pmi::Plan::tasks_seem_root, &pmi::Plan::shares_machine> {};
template <>
struct Schema<pmi::Join> : Fields<&pmi::Join::rank> {};
template <>
struct Schema<pmi::Leave> : Fields<&pmi::Leave::rank> {};
template <>
struct Schema<pmi::Abort> : Fields<&pmi::Abort::rank, &pmi::Abort::code, &pmi::Abort::text> {};
template <>
struct Schema<pmi::Gather> : Fields<&pmi::Gather::ranks> {};
template <>
struct Schema<pmi::Fetch> : Fields<&pmi::Fetch::rank> {};
template <>
struct Schema<pmi::Name>
    : Fields<&pmi::Name::key, &pmi::Name::value, &pmi::Name::publisher, &pmi::Name::is_read_once> {};
template <>
struct Schema<pmi::Publish> : Fields<&pmi::Publish::names> {};
template <>
struct Schema<pmi::Lookup> : Fields<&pmi::Lookup::keys, &pmi::Lookup::waits> {};
template <>
struct Schema<pmi::Unpublish> : Fields<&pmi::Unpublish::keys, &pmi::Unpublish::publisher> {};
template <>
struct Schema<pmi::Answer> : Fields<&pmi::Answer::ok, &pmi::Answer::names> {};
template <>
struct Schema<pmi::Piece> : Fields<&pmi::Piece::bytes> {};
template <>
struct Schema<pmi::Message> : Fields<&pmi::Message::id, &pmi::Message::body> {};

GANGWAY_CODEC(pmi::Plan);
GANGWAY_CODEC(pmi::Message);

std::uint32_t pmi::Plan::task_count() const {
  std::uint64_t count = 0;
  for (const IndexSet& on_node : ranks) count += on_node.size();
  return static_cast<std::uint32_t>(count);
}

}  // namespace gangway::wire
