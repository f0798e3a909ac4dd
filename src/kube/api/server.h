#pragma once

#include <set>
#include <string>

#include "kube/api/connection.h"
#include "kube/api/kinds.h"

namespace gangway::kube {

struct Request {
  Verb verb = Verb::Get;
  // The path and query, escaped.
  std::string target;
  std::string body;
  std::string_view accept = "application/json";
};

// For a part of a path or of a query.
std::string escaped(std::string_view text);
// Such as "/apis/batch/v1/namespaces/a/jobs".
std::string collection_path(const Kind& kind, std::string_view version, std::string_view name_space);
// The server's own words for a failure.
std::string failure_message(int status, std::string_view body);

// Delays that double, each less a random part, so that many waiters do not return at one moment.
class Backoff {
 public:
  Duration next(Duration longest);
  void reset() { tries_ = 0; }
  [[nodiscard]] int tries() const { return tries_; }

 private:
  int tries_ = 0;
};

// What calls and watches share: the credentials, and a log that tells of each trouble once.
class Server {
 public:
  Server(Access access, Route route);

  [[nodiscard]] const Route& route() const { return route_; }
  void renew(Access access, const Route& route);
  // Why it was last found to be away; empty once it has answered.
  [[nodiscard]] const std::string& trouble() const { return trouble_; }
  // All of it, for one write.
  std::string wire_text(const Request& request);
  // Whether the outcome says nothing of the request itself: no connection, an expired token, or a server that
  // is starting.
  bool is_away(const Result<Answer>& answer);
  void warn_once(const std::string& topic, std::string_view line);

 private:
  void read_token_again();

  Access access_;
  Route route_;
  std::string fixed_headers_;
  Duration token_read_;
  std::string trouble_;
  std::set<std::string> topics_;
};

}  // namespace gangway::kube
