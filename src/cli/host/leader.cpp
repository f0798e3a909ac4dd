#include "cli/host/leader.h"

#include <unistd.h>

#include "cli/host/exchange.h"
#include "controller/standby.h"
#include "net/controller_tls.h"
#include "store/location.h"
#include "store/sql/state.h"
#include "wire/frame.h"

namespace gangway::cli {

using store::postgres::Election;

Result<std::string> ask_other_leader(const os::ClusterDirectory& directory, wire::Call call) {
  const Result<os::Endpoint> leader =
      store::Location::of(directory)
          .and_then([](const store::Location& store) { return Election::open(store.url); })
          .and_then([](Election election) { return election.look(); })
          .and_then([](const store::postgres::Term& term) {
            return os::Endpoint::parse(term.leader.address, os::kControllerPort);
          });
  if (!leader) return fail(leader.error());
  const Result<net::TlsContext> tls = net::controller_context(directory.authority());
  if (!tls) return fail(tls.error());
  const std::string frames = wire::frame(wire::Opening{wire::OpenCommand{::geteuid(), ::getegid()}}) +
                             wire::frame(wire::ClientMessage{.call = std::move(call)});
  return inquire(*tls, {{*leader, {}, frames}}).front().map_error([&](Error why) {
    why.place = "the leader at " + leader->text();
    why.fix = "check that `gangway init` made it, and that no firewall closes its port";
    return why;
  });
}

Result<std::string> adopt_cluster(const os::ClusterDirectory& directory) {
  const Result<store::Location> store = store::Location::of(directory);
  if (!store || !store->is_shared()) return store.map([](const store::Location&) { return std::string{}; });
  Result<Election> election = Election::open(store->url);
  if (!election) return fail(election.error());
  if (auto shared = controller::share_authority(*election, directory); !shared) return fail(shared.error());
  if (::access(directory.authority().c_str(), F_OK) != 0) return std::string{};
  return election->shared_file(store::sql::kConfiguration).map([](const auto& file) {
    return file.value_or("");
  });
}

}  // namespace gangway::cli
