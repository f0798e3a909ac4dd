#include "cluster/interned.h"

#include "base/hash.h"
#include "model/request_hash.h"

namespace gangway::cluster {

std::size_t rough_hash(const User& user) { return Hash{}.add(user.name).value; }

std::size_t rough_hash(const Request& request) {
  Hash hash{hash_of(request.groups)};
  return hash.add(request.time_limit.value_or(Duration{}).count())
      .add(request.account)
      .add(request.nice)
      .value;
}

std::size_t rough_hash(const Terms& terms) {
  return Hash{}.add(terms.time_limit.count()).add(terms.account).value;
}

// Few programs are alike but those of one run of submissions, and a hash each would cost memory.
std::size_t rough_hash(const Program& /*program*/) { return 0; }

std::size_t rough_hash(const Rules& /*rules*/) { return 0; }

}  // namespace gangway::cluster
