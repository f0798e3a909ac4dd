#pragma once

#include <cstddef>
#include <cstdint>
#include <unordered_map>

namespace gangway::controller {

// Deals descriptors and buffer space out among users, so that none can take all: a user may hold no more
// descriptors than are still free.
class Shares {
 public:
  static constexpr std::size_t kBytesPerUser = std::size_t{64} << 20U;

  explicit Shares(std::size_t descriptors) : total_{descriptors} {}

  [[nodiscard]] bool may_connect(std::uint32_t uid) const { return has_room(uid, 0); }
  // Calls that wait for jobs leave room for those that are answered at once.
  [[nodiscard]] bool may_wait(std::uint32_t uid) const { return has_room(uid, total_ / 8); }

  void connected(std::uint32_t uid);
  void disconnected(std::uint32_t uid);
  // Agents are never refused, and leave less for users.
  void agent_connected() { ++used_; }
  void agent_disconnected() { --used_; }

  // A connection's request has gone from one size to another. False if the user is past the limit.
  bool resize_request(std::uint32_t uid, std::size_t from, std::size_t to);

 private:
  struct Share {
    std::size_t descriptors = 0;
    std::size_t bytes = 0;
  };

  [[nodiscard]] bool has_room(std::uint32_t uid, std::size_t spare) const;

  std::size_t total_;
  std::size_t used_ = 0;
  std::unordered_map<std::uint32_t, Share> shares_;
};

}  // namespace gangway::controller
