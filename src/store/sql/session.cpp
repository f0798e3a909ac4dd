#include "store/sql/session.h"

#include <fmt/core.h>

namespace gangway::store::sql {

void Rows::throw_unreadable() const { throw session_.damage("a record cannot be decoded"); }

std::int64_t Session::integer(const char* sql, std::initializer_list<Value> values) {
  const auto rows = query(sql, values);
  return rows->next() && !rows->is_null(0) ? rows->integer(0) : 0;
}

Failure Session::damage(std::string_view what) const {
  return Failure{{.fault = Fault::System,
                  .place = place_,
                  .problem = fmt::format("the store is damaged ({})", what),
                  .fix = "use `gangway store restore` with a backup, or move it away to start with no jobs"}};
}

Failure Session::too_new(std::size_t format, std::size_t known) const {
  return Failure{{.place = place_,
                  .problem = fmt::format("the store has format {}, and this Gangway reads up to format {}",
                                         format, known),
                  .fix = "run the newer Gangway that wrote it"}};
}

}  // namespace gangway::store::sql
