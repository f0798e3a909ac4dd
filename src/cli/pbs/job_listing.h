#pragma once

// Fetches jobs, and puts an array's records together again.

#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "cli/pbs/server.h"
#include "dialect/pbs/attributes.h"

namespace gangway::pbs {

struct Scope {
  std::vector<std::string> users;
  // Finished jobs too.
  bool history = false;
  // An array is followed by its subjobs.
  bool subjobs = false;
  bool estimates = false;
  // For jobs that are named: ask their nodes what they have used so far.
  bool live_usage = false;
};

class JobListing {
 public:
  JobListing(Server& server, Scope scope) : server_{&server}, scope_{std::move(scope)} {}

  // All the jobs of a destination, by rising id. Unfinished ones that are in no array go to `take` instead,
  // if it is set, as they arrive: keeping a long queue's records takes longer than printing them.
  Checked<> add_queue(std::string_view destination, const std::function<void(const Entry&)>& take = {});
  Checked<> add_job(std::string_view id);

  std::vector<Entry> entries;
  std::string server_name;
  Instant now;

 private:
  using Records = std::vector<JobView>;

  Checked<Records*> fetch(wire::Call listing);
  // Those that have ended, and any job that has come since `live` was fetched.
  Checked<> add_history(Records& live, wire::ListHistory query);
  void measure(Job& job);
  // With `indices`, only those subjobs.
  void add_entries(const Records& records, const IndexSet& indices);

  Server* server_;
  Scope scope_;
  // After a node that was silent, no other is asked.
  bool has_waited_ = false;
  // The entries point into these.
  std::deque<Records> records_;
  std::deque<ArrayTally> tallies_;
};

// Names before any '@'.
std::vector<std::string> user_names(std::string_view list);

}  // namespace gangway::pbs
