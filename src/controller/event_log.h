#pragma once

#include <array>
#include <deque>
#include <unordered_map>
#include <vector>

#include "controller/callers.h"
#include "controller/context.h"

namespace gangway::controller {

// The latest changes, in order, for those who follow them; and counts of all. Readers ask for a page at a
// time, so a slow one holds nothing here. Until the first has asked, no change is kept.
class EventLog {
 public:
  explicit EventLog(Context& context);

  // Before they are stored. Nobody hears of them until they are.
  void note(const Changes& changes);
  void answer(const Peer& peer, wire::ReadEvents call);
  // Of the store and of jobs.
  [[nodiscard]] wire::Vitals vitals() const;

 private:
  struct Reader {
    Peer peer;
    wire::ReadEvents call;
  };

  bool is_news(const Job& job);
  void keep(const Changes& changes);
  // False if it waits on.
  bool serve(Reader& reader, bool must_answer);
  void serve_all(bool must_answer);

  Context& context_;
  Instant run_;
  bool is_read_ = false;
  std::deque<wire::Happening> kept_;
  // As each was last noted.
  std::unordered_map<JobId, Job> running_;
  std::uint64_t noted_ = 0;
  std::uint64_t stored_ = 0;
  std::vector<Reader> readers_;
  net::Timer timer_;
  std::array<std::uint64_t, number(State::Requeued) + 1> ended_{};
};

}  // namespace gangway::controller
