#pragma once

// A route is a row: requests are checked against it, and the OpenAPI description is made from it.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/body.h"
#include "api/connection.h"
#include "cli/common/json.h"
#include "client/client.h"

namespace gangway::api {

using cli::Json;

inline constexpr std::string_view kApiRoot = "/api/v1";
inline constexpr std::string_view kJsonType = "application/json";

// A parameter of the query, or a member of the body. Types are written as in api/schemas.h.
struct Field {
  std::string name;
  std::string_view type;
  std::string help;
};

// A request whose bearer is known, and whose fields are the route's.
struct Call {
  Connection& connection;
  const RequestHead& head;
  // Its calls are the bearer's.
  Client& client;
  const wire::CallerInfo& caller;
  // The values of the path's {parts}.
  std::vector<std::string> path;
  // The query's, then the body's of plain types. A boolean is "true" or "false".
  Pairs fields;
  Value body;
  // Of the body as it was sent; set only with an idempotency key.
  std::string fingerprint;
  // Not zero: in place of the route's, or of the one that follows from the error.
  unsigned status = 0;

  [[nodiscard]] std::optional<std::string> text(std::string_view name) const {
    return value_in(fields, name);
  }
  [[nodiscard]] bool is_on(std::string_view name, bool usual = false) const;
  [[nodiscard]] Result<std::int64_t> number(std::string_view name, std::int64_t usual, std::int64_t least,
                                            std::int64_t most) const;
  [[nodiscard]] Result<Duration> length(std::string_view name, Duration usual) const;
};

struct Route {
  std::string_view method;
  // Under kApiRoot, unless it is /metrics.
  std::string path;
  // For generated clients.
  std::string operation;
  std::string summary;
  // If it has begun a stream, its value is not used.
  Result<Json> (*handle)(Call&) = nullptr;
  // The schema of its answer.
  std::string_view reply = "Empty";
  std::vector<Field> query;
  std::vector<Field> body;
  unsigned status = 200;
  bool takes_idempotency_key = false;
  // Set if it may answer with something other than JSON.
  std::string_view other_type;

  [[nodiscard]] std::string whole_path() const {
    return path == "/metrics" ? path : std::string{kApiRoot} + path;
  }
};

const std::vector<Route>& routes();
std::vector<Route> job_routes();
std::vector<Route> job_control_routes();
std::vector<Route> submission_routes();
std::vector<Route> node_routes();
std::vector<Route> cluster_routes();
std::vector<Route> account_routes();
std::vector<Route> class_routes();
std::vector<Route> reservation_routes();
std::vector<Route> access_routes();
std::vector<Route> watching_routes();
std::vector<Route> report_routes();

// The members of a job to submit.
std::vector<Field> job_fields();
// The parameters that choose jobs, and the filter that they make.
std::vector<Field> filter_fields();
Result<JobFilter> filter_in(const Call& call);
// The members of the body's "settings". A null is an empty value.
Result<Pairs> settings_in(const Call& call);
// The path's first part.
Result<JobRef> job_in(const Call& call);
// ISO 8601 with a zone, as the API itself writes times.
Result<Instant> parse_time(std::string_view text);

// Like `cli::at`, as a failure.
tl::unexpected<Error> fail_at(std::string_view place, Error error);
tl::unexpected<Error> unknown_field(std::string_view name, const std::vector<Field>& known);
// "unknown_job".
std::string_view fault_code(Fault fault);

}  // namespace gangway::api
