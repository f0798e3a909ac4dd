#pragma once

// What the commands find and do, without their options or their printing. The HTTP API calls the same, from
// many threads and with clients that are other users'.

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "cli/common/json.h"
#include "client/client.h"
#include "model/token.h"

namespace gangway::cli {

struct JobQuery {
  JobFilter filter;
  // Also those that have ended. Named jobs, ended states and `since` imply it.
  bool all = false;
  std::optional<Instant> since;
  // Tasks that have not started stay one entry.
  bool ranges = false;
  // Only records with higher ids.
  JobId after{};
};

// By rising id of their records.
Result<> each_job(Client& client, const JobQuery& query,
                  const std::function<void(const JobView&, Instant now)>& visit);
Result<Json> why_json(Client& client, const JobRef& ref);
// The one batch job or task that `ref` names, if it has begun to write its files.
Result<Job> job_with_output(Client& client, const JobRef& ref);

// Each is a list: of those that are named, or of all.
Result<std::vector<Json>> nodes_json(Client& client, const std::vector<std::string>& host_lists);
Result<std::vector<Json>> accounts_json(Client& client, const std::vector<std::string>& names);
Json host_json(const wire::HostView& host);
Json token_json(const Token& token);

// `verb` is add, set, remove or members, and `words` follow it in `gangway account`.
Result<> change_accounts(Client& client, std::string_view verb, std::span<const std::string> words);

}  // namespace gangway::cli
