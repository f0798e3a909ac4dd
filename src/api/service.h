#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <set>
#include <string>

#include "api/route.h"
#include "dashboard/views.h"

namespace gangway::api {

// Answers requests, on many threads at once. It decides nothing about who may do what: each call to the
// controller carries the request's token.
class Service {
 public:
  explicit Service(const std::string& socket_path) : socket_path_{socket_path}, views_{socket_path} {}

  // Until the connection ends.
  void serve(Connection& connection);

 private:
  class Share;
  class KeyTurn;
  struct Target;

  // `status` is set where the error does not tell it.
  Result<> answer(Connection& connection, const RequestHead& head, unsigned& status);
  Result<> answer_view(Call& call, const Target& target);
  Result<> answer_route(Call& call, const Target& target);

  std::string socket_path_;
  dashboard::Views views_;
  std::mutex mutex_;
  // Of the requests under way, by uid.
  std::map<std::uint32_t, std::uint64_t> weights_;
  std::set<std::string> keys_in_use_;
  std::condition_variable key_freed_;
};

}  // namespace gangway::api
