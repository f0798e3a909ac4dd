#pragma once

#include <deque>
#include <functional>
#include <list>
#include <optional>

#include "keeper/sockets.h"
#include "keeper/step_streams.h"

namespace gangway::keeper {

// Holds each client of the stream socket until it has named its step and that step is here.
class StreamLobby {
 public:
  // `uid` is whom the socket names.
  using Measure = std::function<Result<Usage>(std::uint32_t uid, const wire::stream::Attach&)>;

  // `find` gives null for a step that has no streams here.
  StreamLobby(EventLoop& loop, os::Descriptor listening, std::function<StepStreams*(const StepKey&)> find,
              Measure measure);

  // The step has been launched, or never will be.
  void settle(const StepKey& key);

 private:
  struct Guest {
    explicit Guest(EventLoop& loop) : patience{loop} {}
    uid_t uid = 0;
    std::optional<Watch> watch;
    wire::FrameReader frames;
    std::optional<wire::stream::Attach> attach;
    Alarm patience;
  };
  using Place = std::list<Guest>::iterator;

  void greet(os::Descriptor socket);
  void listen_to(Place guest);
  void hand_over(Place guest, const wire::stream::Attach& attach);
  void measure_for(Place guest, const wire::stream::Attach& attach);
  void refuse(Place guest, Fault fault, std::string problem);

  EventLoop& loop_;
  std::function<StepStreams*(const StepKey&)> find_;
  Measure measure_;
  std::list<Guest> guests_;
  // The latest steps that will never have streams, for clients that come after the news.
  std::deque<StepKey> streamless_;
  Acceptor acceptor_;
};

}  // namespace gangway::keeper
