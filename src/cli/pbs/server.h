#pragma once

// The controller, as the PBS commands talk to it.

#include <optional>
#include <string>
#include <string_view>

#include "client/client.h"
#include "dialect/pbs/refusal.h"
#include "dialect/pbs/values.h"

namespace gangway::pbs {

// A queue is a partition or a reservation. With neither, it is the default or all.
struct Destination {
  std::string partition;
  std::string reservation;
  // Of each time that the reservation comes.
  Duration length = kUnlimited;
};

class Server {
 public:
  template <class Call>
  Checked<typename Call::Reply> call(Call request) {
    auto reply = client.call(std::move(request));
    if (!reply) return refuse(reply.error());
    return std::move(*reply);
  }

  // Asked for once.
  Checked<const wire::ClusterInfo*> info(bool with_nodes = false);
  Checked<std::string> name();
  Checked<> check_name(std::string_view typed);
  // So that what is meant for another server is not done here.
  Checked<> check_default();

  // Refuses a job of another server, whose number may mean something else here.
  Checked<JobName> job_named(std::string_view text);
  // "queue", "@server" or "queue@server". Whether a partition exists is left to the call that uses it.
  Checked<Destination> destination(std::string_view text);
  // The error's words are followed by the job's id.
  Checked<> control(const JobName& job, JobAction action);
  // Into a reservation or a partition.
  Checked<> move(const JobName& job, const Destination& queue);
  tl::unexpected<Refusal> refuse_job(const JobName& job, const Error& error);

  Client client;

 private:
  std::optional<wire::ClusterInfo> info_;
  bool has_nodes_ = false;
};

}  // namespace gangway::pbs
