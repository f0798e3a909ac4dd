#pragma once

// Which of the controllers that share a store leads. It decides only who tries to write: each write checks
// its epoch, so a wrong guess about who is alive costs time and never a job.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/time.h"

namespace gangway::store::postgres {

class Connection;

struct Candidate {
  // HOST:DIRECTORY, for people.
  std::string place;
  // Where other hosts reach it when it leads. Empty if they cannot.
  std::string address;

  bool operator==(const Candidate&) const = default;
};

struct Term {
  // Zero if nobody has led yet.
  std::int64_t epoch = 0;
  std::int64_t beat = 0;
  Candidate leader;
  // The server has not seen its connection close. It may be frozen or cut off all the same.
  bool is_connected = false;
};

struct Sighting {
  Candidate controller;
  // By the server's clock.
  Duration ago{};
};

// It belongs to one thread at a time. After Fault::Unreachable, the next call connects again.
class Election {
 public:
  // Refuses a store that is missing, damaged or too new.
  static Result<Election> open(const std::string& url);
  Election(Election&&) noexcept;
  Election& operator=(Election&&) noexcept;
  ~Election();

  Result<Term> look();
  // Records that it is running.
  Result<> announce(const Candidate& self);
  // Those that have done so within a month, the latest first.
  Result<std::vector<Sighting>> controllers();

  // Begins the epoch after `term`'s, unless another has done so or the leader has beaten since.
  Result<bool> claim(const Term& term, const Candidate& self);
  // Of the last claim that succeeded.
  [[nodiscard]] std::int64_t epoch() const;
  // False if that epoch is over.
  Result<bool> beat();

  // The names are in sql/state.h.
  Result<std::optional<std::string>> shared_file(std::string_view name);
  Result<> share_file(std::string_view name, std::string_view content);
  // The same, unless there is one. Returns the one that stands.
  Result<std::string> offer_file(std::string_view name, std::string_view content);

 private:
  struct Inner;
  explicit Election(std::unique_ptr<Inner> inner);

  std::unique_ptr<Inner> inner_;
};

// For a command that writes to a store whose controllers are stopped. Fails with Fault::Busy if one leads.
Result<Election> claim_unled(const std::string& url);

// A connection whose writes land only while `epoch` lasts. It first ends whichever connection wrote before
// it, so that nothing still on its way can land after what this one reads or writes.
std::shared_ptr<Connection> fenced_connection(const std::string& url, std::int64_t epoch);

}  // namespace gangway::store::postgres
