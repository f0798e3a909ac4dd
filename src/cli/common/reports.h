#pragma once

#include <iterator>

#include "client/client.h"
#include "model/report.h"

namespace gangway::cli {

// All the pages of a report, as one.
template <class Call>
Result<typename Call::Reply> fetch_report(Client& client, Call call) {
  using Reply = typename Call::Reply;
  if (auto sent = client.send(std::move(call)); !sent) return fail(sent.error());
  for (decltype(Reply::rows) rows;;) {
    Result<Reply> page = client.receive<Reply>();
    if (!page) return page;
    // A controller that has restarted begins again.
    rows.resize(page->first_row);
    std::move(page->rows.begin(), page->rows.end(), std::back_inserter(rows));
    if (page->now == Instant{}) continue;
    page->rows = std::move(rows);
    return page;
  }
}

}  // namespace gangway::cli
