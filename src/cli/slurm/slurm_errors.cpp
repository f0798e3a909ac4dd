#include "cli/slurm/slurm_errors.h"

#include <fmt/core.h>

#include "base/version.h"
#include "cli/common/terminal.h"

namespace gangway::cli {
namespace {

std::string_view words_for(Fault fault) {
  switch (fault) {
    case Fault::Denied: return "Access/permission denied";
    case Fault::Unreachable: return "Unable to contact slurm controller (connect failure)";
    case Fault::UnknownJob:
    case Fault::UnknownStep: return "Invalid job id specified";
    case Fault::UnknownNode: return "Invalid node name specified";
    case Fault::UnknownPartition: return "Invalid partition name specified";
    case Fault::UnknownAccount: return "Invalid account or account/partition combination specified";
    case Fault::UnknownPriorityClass: return "Invalid qos specification";
    case Fault::UnknownReservation: return "Requested reservation is invalid";
    case Fault::UnknownDevice: return "Invalid generic resource (gres) specification";
    case Fault::UnknownPool: return "Invalid license specification";
    case Fault::BadConstraint: return "Invalid feature specification";
    case Fault::BadArray: return "Invalid job array specification";
    case Fault::BadDependency: return "Job dependency problem";
    case Fault::CircularDependency: return "Circular job dependency";
    case Fault::TooManyCpusPerNode:
    case Fault::TooMuchMemoryPerNode:
    case Fault::Unsatisfiable: return "Requested node configuration is not available";
    case Fault::TooManyNodes: return "Node count specification invalid";
    case Fault::TooManyCpus: return "More processors requested than permitted";
    case Fault::TimeLimitTooLong: return "Requested time limit is invalid (missing or exceeds some limit)";
    case Fault::PartitionClosed: return "Required partition not available (inactive or drain)";
    case Fault::Busy: return "Requested nodes are busy";
    case Fault::JobPending: return "Job is pending execution";
    case Fault::JobNotPending: return "Job is no longer pending execution";
    case Fault::JobNotSuspended: return "Job is not suspended";
    case Fault::JobEnded: return "Job/step already completing or completed";
    case Fault::NotRequeueable: return "Requested operation is presently disabled";
    case Fault::OverLimit:
      return "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)";
    case Fault::PartitionDenied: return "User's group not permitted to use this partition";
    case Fault::ReservationDenied: return "Access denied to requested reservation";
    case Fault::InUse:
    case Fault::Stale:
    case Fault::BadToken:
    case Fault::SiteRule:
    case Fault::Unavailable:
    case Fault::Invalid:
    case Fault::System:
    case Fault::TooLarge:
    case Fault::StoreFull: break;
  }
  return {};
}

}  // namespace

std::string slurm_words(const Error& error) {
  const std::string_view words = words_for(error.fault);
  return words.empty() ? error.text() : std::string{words};
}

void print_slurm_error(std::string_view command, std::string_view text) {
  print_error(fmt::format("{}: error: {}", command, text));
}

void report_failure(std::string_view command, std::string_view lead, const Error& error) {
  print_slurm_error(command,
                    lead.empty() ? slurm_words(error) : fmt::format("{}: {}", lead, slurm_words(error)));
  advise_on(command, error);
}

void advise_on(std::string_view command, const Error& error) {
  if (!words_for(error.fault).empty()) advise(command, error.text());
}

std::string slurm_version_line() { return fmt::format("slurm 22.05.8 (Gangway {})", version()); }

}  // namespace gangway::cli
