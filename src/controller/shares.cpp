#include "controller/shares.h"

namespace gangway::controller {

bool Shares::has_room(std::uint32_t uid, std::size_t spare) const {
  const auto share = shares_.find(uid);
  return (share == shares_.end() ? 0 : share->second.descriptors) + spare + used_ < total_;
}

void Shares::connected(std::uint32_t uid) {
  ++used_;
  ++shares_[uid].descriptors;
}

void Shares::disconnected(std::uint32_t uid) {
  --used_;
  if (--shares_[uid].descriptors == 0) shares_.erase(uid);
}

bool Shares::resize_request(std::uint32_t uid, std::size_t from, std::size_t to) {
  std::size_t& bytes = shares_[uid].bytes;
  bytes = bytes - from + to;
  return bytes <= kBytesPerUser;
}

}  // namespace gangway::controller
