#pragma once

// HTTP/1.1 over TLS. Asio and Beast stay behind these classes, because they are slow to compile.

#include <functional>
#include <memory>
#include <string>

#include "base/result.h"
#include "base/time.h"
#include "kube/api/access.h"
#include "net/loop.h"

namespace gangway::kube {

// What all connections to one server share.
class Route {
 public:
  static Result<Route> to(const Access& access);
  // From now on it and all its copies make their connections as `other` does.
  void become(const Route& other) { *inner_ = *other.inner_; }

 private:
  friend class Connection;
  struct Inner;
  std::shared_ptr<std::shared_ptr<Inner>> inner_;
};

struct Answer {
  int status = 0;
  std::string body;
  Duration retry_after{};
};

// One request at a time. It connects when it must, and stays open for the next. No handler is called from
// within a method, or once it is closed or destroyed; a handler may do either, or begin the next exchange.
class Connection {
 public:
  struct Handlers {
    // May be empty. Otherwise it takes the body of an answer 200, line by line as it comes.
    std::function<void(std::string_view line)> on_line;
    std::function<void(Result<Answer> answer)> on_end;
  };

  Connection(net::Loop& loop, Route route);
  ~Connection();
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  // The request is whole, with its headers. It fails if the answer has not ended after `patience`.
  void exchange(std::string request, Duration patience, Handlers handlers);
  void close();

 private:
  class Socket;

  net::Loop& loop_;
  Route route_;
  std::shared_ptr<Socket> socket_;
};

}  // namespace gangway::kube
