#include "dialect/pbs/refusal.h"

#include <fmt/core.h>

namespace gangway::pbs {
namespace {

constexpr const char* kBadValue = "Illegal attribute or resource value";

Refusal words_for(Fault fault) {
  switch (fault) {
    case Fault::Denied: return {Status::Denied, "Unauthorized Request"};
    case Fault::Unreachable: return {Status::Failed, "cannot connect to server"};
    case Fault::UnknownJob:
    case Fault::BadDependency: return {Status::UnknownJob, "Unknown Job Id"};
    case Fault::CircularDependency: return {Status::BadDependency, "Invalid Dependency"};
    case Fault::UnknownPartition:
    case Fault::UnknownReservation: return {Status::UnknownQueue, "Unknown queue"};
    case Fault::PartitionClosed: return {Status::QueueClosed, "Queue is not enabled"};
    case Fault::PartitionDenied:
    case Fault::ReservationDenied: return {Status::QueueDenied, "No access permission for queue"};
    case Fault::UnknownAccount: return {Status::BadAccount, "Invalid Account"};
    case Fault::UnknownDevice:
    case Fault::UnknownPool: return {Status::UnknownResource, "Unknown resource"};
    case Fault::UnknownNode:
    case Fault::BadConstraint:
    case Fault::BadArray: return {Status::BadValue, kBadValue};
    case Fault::TooManyCpusPerNode:
    case Fault::TooMuchMemoryPerNode:
    case Fault::TooManyNodes:
    case Fault::TooManyCpus:
    case Fault::Unsatisfiable:
    case Fault::TimeLimitTooLong:
    case Fault::OverLimit: return {Status::OverLimits, "Job violates queue and/or server resource limits"};
    case Fault::JobPending:
    case Fault::JobNotPending:
    case Fault::JobNotSuspended: return {Status::BadState, "Request invalid for state of job"};
    case Fault::JobEnded: return {Status::Finished, "Job has finished"};
    case Fault::NotRequeueable: return {Status::NotRerunnable, "job is not rerunnable"};
    default: return {};
  }
}

}  // namespace

tl::unexpected<Refusal> refuse(Refusal refusal) { return tl::make_unexpected(std::move(refusal)); }

tl::unexpected<Refusal> refuse(Status status, std::string words, std::string advice) {
  return refuse(Refusal{status, std::move(words), std::move(advice)});
}

tl::unexpected<Refusal> refuse(const Error& error) {
  Refusal refusal = words_for(error.fault);
  (refusal.words.empty() ? refusal.words : refusal.advice) = error.text();
  return refuse(std::move(refusal));
}

tl::unexpected<Refusal> refuse_option(char letter, std::string_view value, std::string_view fix) {
  return refuse(Status::Usage, fmt::format("illegal -{} value", letter),
                fmt::format("-{} '{:.200}': {}", letter, value, fix));
}

tl::unexpected<Refusal> refuse_value(std::string_view attribute, std::string_view value,
                                     std::string_view fix) {
  return refuse(Status::BadValue, fmt::format("{} {}", kBadValue, attribute),
                fmt::format("'{:.200}': {}", value, fix));
}

}  // namespace gangway::pbs
