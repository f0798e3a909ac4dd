#pragma once

#include <cstdint>
#include <string>
#include <tl/expected.hpp>
#include <utility>

namespace gangway {

// The kind of an error, from which each dialect picks the words that its users' scripts match on.
// The numbers are sent and stored: add at the end.
enum class Fault : std::uint8_t {
  Invalid,
  System,
  Denied,
  TooLarge,
  Unreachable,
  StoreFull,
  UnknownJob,
  UnknownStep,
  UnknownNode,
  UnknownPartition,
  UnknownAccount,
  UnknownPriorityClass,
  UnknownReservation,
  UnknownDevice,
  UnknownPool,
  BadConstraint,
  BadArray,
  BadDependency,
  CircularDependency,
  TooManyCpusPerNode,
  TooMuchMemoryPerNode,
  TooManyNodes,
  TooManyCpus,
  // No set of nodes could hold the request, for a reason other than the four above.
  Unsatisfiable,
  TimeLimitTooLong,
  PartitionClosed,
  // The resources exist but are in use.
  Busy,
  JobPending,
  JobNotPending,
  JobNotSuspended,
  JobEnded,
  NotRequeueable,
  // Past a limit of an account, a user, a partition or a priority class.
  OverLimit,
  PartitionDenied,
  ReservationDenied,
  // Jobs or other accounts need what was to be removed.
  InUse,
  // Someone else changed it first: read again, and send again.
  Stale,
  // It is not one of this cluster's, has expired or has been revoked.
  BadToken,
  // The site's submit hook has refused it, in the site's own words.
  SiteRule,
  // The submit hook or the user directory does not answer, so the same request may pass later.
  Unavailable,
};

struct Error {
  Fault fault = Fault::Invalid;
  std::string place;
  std::string problem;
  std::string fix;

  // "place: problem; fix", less the parts that are empty.
  [[nodiscard]] std::string text() const;
};

template <class T = void>
using Result = tl::expected<T, Error>;

inline tl::unexpected<Error> fail(Error error) { return tl::make_unexpected(std::move(error)); }
inline tl::unexpected<Error> fail(Fault fault, std::string problem, std::string fix = {}) {
  return fail(Error{.fault = fault, .problem = std::move(problem), .fix = std::move(fix)});
}

}  // namespace gangway
