#include "cli/map/messages.h"

#include "wire/record_schemas.h"

namespace gangway::wire {

using namespace cli::map;

// clang-format off
template <> struct Schema<Row> : Fields<&Row::task, &Row::values> {};
template <> struct Schema<CommandSpec> : Fields<&CommandSpec::words, &CommandSpec::hidden_words,
    &CommandSpec::whole, &CommandSpec::column_names> {};
template <> struct Schema<Setup> : Fields<&Setup::command, &Setup::work_dir, &Setup::slots, &Setup::first_slot,
    &Setup::timeout, &Setup::cpus_per_task, &Setup::gpus_per_task, &Setup::sends_output_at_once,
    &Setup::has_peers> {};
template <> struct Schema<Printed> : Fields<&Printed::task, &Printed::is_error, &Printed::bytes,
    &Printed::slot> {};
template <> struct Schema<Ended> : Fields<&Ended::task, &Ended::exit, &Ended::start, &Ended::run_time,
    &Ended::slot, &Ended::timed_out, &Ended::was_stopped> {};
template <> struct Schema<GivenBack> : Fields<&GivenBack::task> {};
template <> struct Schema<Leaving> : Fields<> {};
template <> struct Schema<Piece> : Fields<&Piece::offset, &Piece::size, &Piece::is_error> {};
template <> struct Schema<TaskResult> : Fields<&TaskResult::ended, &TaskResult::node, &TaskResult::values,
    &TaskResult::pieces> {};
template <> struct Schema<TypedOption> : Fields<&TypedOption::name, &TypedOption::value> {};
template <> struct Schema<Plan> : Fields<&Plan::options, &Plan::command, &Plan::directory,
    &Plan::environment> {};
// clang-format on

GANGWAY_CODEC(Row);
GANGWAY_CODEC(ToWorker);
GANGWAY_CODEC(FromWorker);
GANGWAY_CODEC(TaskResult);
GANGWAY_CODEC(Plan);

}  // namespace gangway::wire
