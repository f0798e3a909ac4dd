#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "controller/callers.h"
#include "controller/context.h"
#include "hook/runner.h"

namespace gangway::controller {

// What the submit hook has made of a call. A submission's jobs are amended in place.
struct Screening {
  struct Judged {
    Job before;
    Result<JobChanges> changes;
  };

  // An update's changes for this job. Null if the hook has not seen the job as it is now.
  [[nodiscard]] const Judged* find(const Job& job) const;
  [[nodiscard]] Result<JobChanges> changes_for(const Job& job) const;

  std::vector<std::string> notices;
  // By submission.
  std::multimap<JobId, Judged> judged;
};

// Puts each submission and each update before the site's submit hook, whatever edge it has come by.
class SubmitGate {
 public:
  SubmitGate(Context& context, std::string command_socket);

  // Starts the program afresh.
  void adopt_policy();
  [[nodiscard]] bool screens(const wire::Call& call) const;
  // Calls `then` with the peer's screening set, unless it has refused the call or the client has gone.
  void screen(const Peer& peer, std::function<void()> then);
  // What the program has said as it failed is for operators.
  void add_vitals(wire::Vitals& vitals, bool for_operator) const;

 private:
  struct Case {
    Peer peer;
    std::function<void()> then;
    Shared<hook::Asker> asker;
    std::shared_ptr<hook::Hearing> hearing;
    int rounds = 0;
    bool has_waited = false;
  };

  void ask(Case open, std::vector<hook::Question> questions);
  void hear(std::uint64_t number);
  void survey_update(Case open);
  Result<> amend_submissions(const Case& open);
  void note_changes(const Case& open);
  Result<hook::Amendment> weigh(const Peer& peer, const Result<hook::Verdict>& verdict);
  void remind();
  void note_trouble(const std::string& trouble);

  Context& context_;
  std::string command_socket_;
  std::map<std::uint64_t, Case> cases_;
  std::uint64_t last_case_ = 0;
  net::Timer reminder_;
  bool reminder_is_set_ = false;
  std::uint64_t refusals_ = 0;
  std::uint64_t failures_ = 0;
  std::string trouble_;
  std::unique_ptr<hook::Runner> runner_;
};

}  // namespace gangway::controller
