#include "cli/pbs/server.h"

#include <fmt/core.h>

#include <algorithm>

#include "os/environment.h"

namespace gangway::pbs {

Checked<const wire::ClusterInfo*> Server::info(bool with_nodes) {
  if (!info_ || (with_nodes && !has_nodes_)) {
    auto reply = call(wire::DescribeCluster{.with_nodes = with_nodes});
    if (!reply) return refuse(reply.error());
    has_nodes_ = with_nodes;
    return &info_.emplace(std::move(*reply));
  }
  return &*info_;
}

Checked<std::string> Server::name() {
  return info().map([](const wire::ClusterInfo* known) { return known->cluster.policy.cluster_name; });
}

Checked<> Server::check_name(std::string_view typed) {
  if (typed.empty()) return {};
  return name().and_then([&](const std::string& own) -> Checked<> {
    if (names_server(typed, own)) return {};
    return refuse(Status::Failed, fmt::format("cannot connect to server {}", typed),
                  "the only server is " + own);
  });
}

Checked<> Server::check_default() {
  const std::optional<std::string> named = os::variable("PBS_DEFAULT");
  if (!named) return {};
  return info().and_then([&](const wire::ClusterInfo* known) -> Checked<> {
    const std::string& own = known->cluster.policy.cluster_name;
    if (names_server(*named, own) || names_server(*named, known->controller_host) ||
        names_server(*named, "localhost"))
      return {};
    return refuse(Status::Failed, fmt::format("cannot connect to server {}", *named),
                  fmt::format("PBS_DEFAULT names it, and the only server is {}; unset it", own));
  });
}

Checked<JobName> Server::job_named(std::string_view text) {
  std::optional<JobName> job = parse_job_name(text);
  if (!job) {
    return refuse(Status::Failed, fmt::format("illegally formed job identifier: {}", text),
                  "write an id such as 12, 12.server, '12[]' or '12[3]'");
  }
  if (job->server.empty()) return std::move(*job);
  const Checked<std::string> own = name();
  if (!own) return refuse(own.error());
  if (names_server(job->server, *own)) return std::move(*job);
  return refuse(Status::UnknownJob, fmt::format("Unknown Job Id {}", text), "this server is " + *own);
}

Checked<Destination> Server::destination(std::string_view text) {
  const std::size_t at = std::min(text.find('@'), text.size());
  if (auto known = check_name(text.substr(std::min(at + 1, text.size()))); !known)
    return refuse(known.error());
  const std::string queue{text.substr(0, at)};
  if (queue.empty()) return Destination{};
  return info().map([&](const wire::ClusterInfo* known) {
    const Policy& policy = known->cluster.policy;
    // pbs_rsub prints a reservation's name with the server's after it.
    const Reservation* reservation = find_named(policy.reservations, queue);
    if (const std::size_t dot = queue.find('.'); reservation == nullptr && dot != std::string::npos &&
                                                 names_server(queue.substr(dot + 1), policy.cluster_name))
      reservation = find_named(policy.reservations, queue.substr(0, dot));
    if (reservation == nullptr || find_named(policy.partitions, queue) != nullptr)
      return Destination{.partition = queue};
    return Destination{.reservation = reservation->name, .length = reservation->length};
  });
}

tl::unexpected<Refusal> Server::refuse_job(const JobName& job, const Error& error) {
  Refusal refusal = refuse(error).value();
  if (error.fault != Fault::Unreachable) refusal.words += ' ' + to_string(job, name().value_or(""));
  return refuse(std::move(refusal));
}

Checked<> Server::control(const JobName& job, JobAction action) {
  const auto done = call(ControlJobs{.filter = {.jobs = {job.ref}}, .action = std::move(action)});
  if (!done) return refuse(done.error());
  if (done->failures.empty()) return {};
  return refuse_job(job, done->failures.front().error);
}

Checked<> Server::move(const JobName& job, const Destination& queue) {
  const auto known = info();
  if (!known) return refuse(known.error());
  const Policy& policy = (*known)->cluster.policy;
  const Reservation* reservation = find_named(policy.reservations, queue.reservation);
  std::string partition = reservation != nullptr ? reservation->partition : queue.partition;
  if (partition.empty()) partition = std::ranges::find_if(policy.partitions, &Partition::is_default)->name;
  return control(job, action::Update{{.partitions = {partition}, .reservation = queue.reservation}});
}

}  // namespace gangway::pbs
