#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/common/json.h"
#include "client/client.h"
#include "os/clock.h"

namespace gangway::dashboard {

// A value that is fetched again once it is half a second old, and ten times as old as fetching it took.
template <class T>
class Kept {
 public:
  // The pointer is good until the next call.
  template <class Fetch>
  Result<const T*> get(const Fetch& fetch) {
    const Duration begun = os::monotonic_now();
    if (value_ && begun < good_until_) return &*value_;
    value_.reset();
    Result<T> fetched = fetch();
    if (!fetched) return fail(fetched.error());
    const Duration ended = os::monotonic_now();
    good_until_ = ended + std::max(Duration{500}, 10 * (ended - begun));
    return &value_.emplace(std::move(*fetched));
  }
  void forget() { value_.reset(); }

 private:
  std::optional<T> value_;
  Duration good_until_{};
};

// A job with what lists search and sort by.
struct Listed {
  explicit Listed(JobView job_view);

  JobView view;
  std::string label;
  std::string partition;
  Resources size;
  // In lower case.
  std::string words;
};

struct Listing {
  Instant now;
  std::deque<Listed> jobs;
};

// One thread's connection to the controller, and its latest answers.
class Source {
 public:
  explicit Source(const std::string& socket_path);

  Client& client() { return client_; }
  Result<const wire::ClusterInfo*> cluster();
  Result<const Listing*> queue();
  // Running jobs, and the waiting ones that have an expected start.
  Result<const Listing*> plan();
  // The latest 100,000 of the last seven days.
  Result<const Listing*> ended();
  Kept<cli::Json>& chart(Duration span) { return charts_[span]; }
  // So that a viewer sees what their own action did.
  void forget_the_present();

 private:
  Client client_;
  Kept<wire::ClusterInfo> cluster_;
  Kept<Listing> queue_;
  Kept<Listing> plan_;
  Kept<Listing> ended_;
  std::map<Duration, Kept<cli::Json>> charts_;
};

}  // namespace gangway::dashboard
