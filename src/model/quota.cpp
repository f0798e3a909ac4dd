#include "model/quota.h"

#include <fmt/core.h>

#include "base/spoken.h"

namespace gangway {
namespace {

std::string holder(const LimitReached& reached) {
  const bool is_personal = !reached.user.empty();
  const std::string user = "user " + reached.user;
  if (reached.scope == Scope::Cluster) return is_personal ? user : "the cluster";
  const std::string_view kind = reached.scope == Scope::Account     ? "account"
                                : reached.scope == Scope::Partition ? "partition"
                                                                    : "priority class";
  return fmt::format("{}{} {}", is_personal ? user + " in " : "", kind, reached.name);
}

std::string bare(const std::string& resource, std::int64_t count) {
  return resource == kMemory ? spoken_size(count) : spoken_thousandths(count);
}

std::string in_use(const LimitReached& reached) {
  std::string text = fmt::format("its jobs hold {}", bare(reached.resource, reached.used - reached.promised));
  if (reached.promised > 0)
    text += fmt::format(", a job ahead is promised {}", bare(reached.resource, reached.promised));
  return text + fmt::format(", and this one needs {}", bare(reached.resource, reached.wanted));
}

std::string hours(std::int64_t seconds) { return spoken_thousandths(seconds / 36 * 10); }

}  // namespace

std::string to_string(const Amount& amount) {
  if (amount.is_share) {
    return fmt::format("{}% of the cluster's {}", spoken_thousandths(amount.count * 100),
                       amount.resource == kCpus ? "CPUs" : amount.resource);
  }
  const std::string count = bare(amount.resource, amount.count);
  const std::string_view plural = amount.count == 1000 ? "" : "s";
  if (amount.resource == kCpus) return fmt::format("{} CPU{}", count, plural);
  if (amount.resource == kNodes) return fmt::format("{} node{}", count, plural);
  if (amount.resource == "gpu") return fmt::format("{} GPU{}", count, plural);
  return fmt::format("{} of {}", count, amount.resource);
}

std::string to_string(const LimitReached& reached) {
  const std::string who = holder(reached);
  const std::string limit = to_string(Amount{reached.resource, reached.limit});
  const auto jobs = [&](std::string_view kind) {
    return fmt::format("{} may have {}, and has {}", who, counted(reached.limit, fmt::format("{} job", kind)),
                       reached.used - reached.promised);
  };
  switch (reached.measure) {
    case Measure::RunningJobs:
      return jobs("running") + (reached.promised > 0 ? "; the rest is promised to a job ahead" : "");
    case Measure::WaitingJobs: return fmt::format("{}; this would add {}", jobs("waiting"), reached.wanted);
    case Measure::UnfinishedJobs:
      return fmt::format("{}; this would add {}", jobs("unfinished"), reached.wanted);
    case Measure::AtOnce: return fmt::format("{} may use {} at once; {}", who, limit, in_use(reached));
    case Measure::WidestJob:
      return fmt::format("{} may use {} in one job, and this one needs {}", who, limit,
                         bare(reached.resource, reached.wanted));
    case Measure::LongestJob:
      return fmt::format("{} may run a job for {}, and this one's time limit is {}", who,
                         spoken(Duration{reached.limit}), spoken(Duration{reached.wanted}));
    case Measure::Borrowing:
      return fmt::format("{} may use {} with all that it can borrow; {}", who, limit, in_use(reached));
    case Measure::NotLent:
      return fmt::format(
          "{} has {}, of which {} is in use or kept by accounts that do not lend it, and this job needs {}",
          who, limit, bare(reached.resource, reached.used), bare(reached.resource, reached.wanted));
    case Measure::Budget:
      return fmt::format(
          "{} has a budget of {} billed hours; {} are spent or set aside for running jobs, and this one {}",
          who, hours(reached.limit), hours(reached.used),
          reached.wanted == kUnlimited.count() ? "has no time limit" : "may cost " + hours(reached.wanted));
  }
  return "a limit is reached";
}

}  // namespace gangway
