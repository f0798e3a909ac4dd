#pragma once

#include <array>
#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "kube/api/client.h"
#include "kube/api/server.h"

namespace gangway::kube {

// Requests that end, in order of urgency over a pool of connections, each tried until it has its answer.
class Calls {
 public:
  using Done = std::function<void(const Reply&)>;

  Calls(net::Loop& loop, Server& server) : loop_{loop}, server_{server}, pace_{loop} {}

  void add(Request request, Urgency urgency, Done done);
  // Before all other changes, and with every answer of the server's own given to `done` at once.
  void add_read(Request request, Done done);

 private:
  struct Task {
    Request request;
    Urgency urgency = Urgency::Change;
    Done done;
    bool is_read = false;
    Backoff backoff;
  };
  // A task keeps its line while it waits to be tried again, so a server in trouble is asked little.
  struct Line {
    Line(net::Loop& loop, const Route& route) : connection{loop, route}, delay{loop} {}

    Connection connection;
    net::Timer delay;
    Task task;
  };
  struct Rank {
    std::deque<Task> waiting;
    std::size_t under_way = 0;
  };

  Rank& rank(Urgency urgency) { return ranks_.at(static_cast<std::size_t>(urgency)); }
  std::size_t lines_for(Urgency urgency);
  void dispatch_soon();
  void dispatch();
  void attempt(Line& line);
  void conclude(Line& line, Result<Answer> answer);

  net::Loop& loop_;
  Server& server_;
  std::array<Rank, 3> ranks_;
  std::vector<std::unique_ptr<Line>> lines_;
  std::vector<Line*> idle_;
  net::Timer pace_;
  bool is_dispatch_due_ = false;
  // Since when there have been bindings without a break.
  Duration binding_since_{};
};

}  // namespace gangway::kube
