#pragma once

// The calls behind tokens, events, metrics and bulk submission. See wire/calls.h.

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/commands.h"
#include "model/token.h"

namespace gangway::wire {

struct AdmittedAll {
  // The jobs have the numbers from this one on, in their order.
  JobId first{};
  std::string fingerprint;
};

struct SubmitAll {
  using Reply = AdmittedAll;
  // Places in `texts`.
  struct Texts {
    std::uint32_t script = 0;
    std::uint32_t environment = 0;
  };

  SubmitJobs command;
  // One for each job.
  std::vector<Texts> texts_of_jobs;
  std::vector<std::string> texts;
  // It comes back in the reply, and so tells whether a key was first used for another request.
  std::string fingerprint;
};

struct IssuedToken {
  std::string secret;
  Token token;
  // Empty if the controller serves no HTTP.
  std::string url;
};

struct IssueToken {
  using Reply = IssuedToken;
  std::string name;
  TokenScope scope = TokenScope::Full;
  Duration life{};
  // Empty is the caller.
  std::string user;
};

struct Tokens {
  std::vector<Token> tokens;
};

struct ListTokens {
  using Reply = Tokens;
  bool of_everyone = false;
};

struct RevokeTokens {
  using Reply = Done;
  std::vector<std::string> ids;
};

struct CallerInfo {
  User user;
  bool is_operator = false;
  // Root, or the user that the controller runs as.
  bool is_superuser = false;
  // The one that came with the call.
  std::optional<Token> token;
};

struct DescribeCaller {
  using Reply = CallerInfo;
};

struct NodeChange {
  std::string name;
  bool drained = false;
  bool down = false;
  bool removed = false;
  std::string reason;
};

// Commands have changed accounts, priority classes or reservations.
struct PolicyChange {
  std::uint64_t revision = 0;
};

// A place in the order of one controller's changes.
struct EventCursor {
  // When that controller started.
  Instant run;
  std::uint64_t number = 0;
  Instant at;
};

struct Happening {
  EventCursor cursor;
  std::variant<PolicyChange, NodeChange, Job> what;
};

struct Happenings {
  std::vector<Happening> events;
  // Where to go on from.
  EventCursor next;
  // What followed the call's cursor is no longer kept, and `next` is the present.
  bool has_gap = false;
};

// Answers when something that follows the cursor has been stored, or after some seconds with nothing.
struct ReadEvents {
  using Reply = Happenings;
  // Without one it answers at once, with the present.
  std::optional<EventCursor> after;
  // If set, only the events of jobs that match.
  std::optional<JobFilter> filter;
  bool waits = true;
};

// Since the controller started.
struct Vitals {
  struct Ended {
    State state = State::Completed;
    std::uint64_t count = 0;
  };

  std::uint64_t commits = 0;
  std::uint64_t commit_microseconds = 0;
  bool store_is_failing = false;
  bool disk_is_full = false;
  // Attempts, with an array's tasks counted singly.
  std::vector<Ended> ended;
  // Users whom the name services have not answered for, though they were asked a while ago.
  std::uint32_t overdue_lookups = 0;
  // Submissions and changes that the submit hook has refused, and those that it has failed to judge.
  std::uint64_t hook_refusals = 0;
  std::uint64_t hook_failures = 0;
  // How it last failed, until it has answered again.
  std::string hook_trouble;
};

struct ReadVitals {
  using Reply = Vitals;
};

}  // namespace gangway::wire
