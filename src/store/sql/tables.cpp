#include "store/sql/tables.h"

#include <fmt/core.h>

#include "base/text.h"

namespace gangway::store::sql {
namespace {

struct Table {
  // `kinds` has a letter for each column: integer, text or blob.
  Table(std::string_view name, std::string_view columns, std::string_view kinds)
      : kinds{kinds},
        read{fmt::format("SELECT {} FROM {}", columns, name)},
        probe{read + " LIMIT 0"},
        clear{fmt::format("DELETE FROM {}", name)} {
    std::vector<std::string> places;
    while (places.size() < kinds.size()) places.push_back(fmt::format("?{}", places.size() + 1));
    write = fmt::format("INSERT INTO {} ({}) VALUES ({})", name, columns, join(places, ", "));
  }

  std::string_view kinds;
  std::string read;
  std::string probe;
  std::string clear;
  std::string write;
};

const std::vector<Table>& tables() {
  static const std::vector<Table> kTables{
      {"jobs",
       R"(id, attempt, array_id, task, "user", uid, submitted, started, ended, state, exit_code, record)",
       "iiiitiiiiiib"},
      {"submitters", R"("user", uid)", "ti"},
      {"earlier_attempts", "id, attempt, record", "iib"},
      {"steps", "job, attempt, step, has_ended, record", "iiiib"},
      {"nodes", "name, record", "tb"},
      {"enrolments", "id, record", "tb"},
      {"texts", "digest, body, used", "tbi"},
      {"calls", R"(key, uid, at, "user", action, answer)", "biittb"},
      {"usage", R"(account, "user", record)", "ttb"},
      {"run_histories", R"("user", record)", "tb"},
      {"additions", "id, record", "ib"},
      {"shared_files", "name, content", "tb"},
      {"pruned_runs", "id, attempt, started, ended, record", "iiiib"},
      {"tokens", "id, record", "tb"},
      {"counters", "name, value", "ti"},
  };
  return kTables;
}

Value value_in(const Rows& rows, int column, char kind) {
  if (rows.is_null(column)) return {};
  if (kind == 'i') return rows.integer(column);
  return kind == 't' ? Value{rows.bytes(column)} : Value{Blob{rows.bytes(column)}};
}

}  // namespace

void check_tables(Session& session) {
  for (const Table& table : tables()) session.query(table.probe.c_str())->next();
}

void copy_tables(Session& from, Session& to) {
  const auto copy = [&] {
    std::vector<Value> row;
    for (const Table& table : tables()) {
      to.run(table.clear.c_str());
      for (const auto rows = from.query(table.read.c_str()); rows->next(); row.clear()) {
        for (const char kind : table.kinds)
          row.push_back(value_in(*rows, static_cast<int>(row.size()), kind));
        to.execute(table.write.c_str(), row);
      }
    }
  };
  from.in_transaction(copy, Transaction::Snapshot);
}

}  // namespace gangway::store::sql
