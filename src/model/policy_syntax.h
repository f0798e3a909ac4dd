#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "model/account.h"

// The policy's values as people write them, in gangway.yaml and to `gangway account`. Errors have no place.
namespace gangway {

// A word that is safe in lists, constraints and file names.
Result<std::string> parse_name(std::string_view text);
// Refuses what only a slip in typing or pasting a list puts into one of its items.
Result<> check_list_item(std::string_view item);
// The name of an account or a priority class, whose case does not count: it is given in lower case.
Result<std::string> parse_caseless_name(std::string_view text);
Result<std::vector<std::string>> parse_caseless_names(std::string_view text);
// Users, @groups and *, with commas or spaces between them.
Result<AccessList> parse_access_list(std::string_view text);

Result<bool> parse_switch(std::string_view text);
// "2" or "0.125", from zero to `most` whole ones.
Result<std::int64_t> parse_thousandths(std::string_view text, std::int64_t most);
// From zero.
Result<std::uint32_t> parse_whole_number(std::string_view text);
// Empty for "unlimited".
Result<std::optional<std::uint32_t>> parse_job_limit(std::string_view text);
Result<std::optional<Duration>> parse_longest_job(std::string_view text);

// CPUs, memory, nodes or GPUs, in any spelling.
bool is_built_in_resource(std::string_view name);
// "cpu" gives "cpus", and "gpus:a100" gives "gpu:a100".
Result<std::string> parse_resource(std::string_view text);
// "64", "0.5", "25%", or for memory "1T".
Result<Amount> parse_amount(std::string_view resource, std::string_view value);
// "cpus=64,memory=1T,nodes=25%"; "none" is empty.
Result<Amounts> parse_amounts(std::string_view text);
// The reverse.
std::string amounts_text(const Amounts& amounts);

// Billed hours, as seconds; empty for "unlimited".
Result<std::optional<std::int64_t>> parse_budget(std::string_view text);
Result<BudgetPeriod> parse_budget_period(std::string_view text);
std::string_view period_name(BudgetPeriod period);

// Its place among `choices`, in any case. `kind` is "a state".
Result<std::size_t> parse_choice(std::string_view text, std::string_view kind,
                                 const std::vector<std::string_view>& choices);
// "did you mean 'x'?", or else all the choices.
std::string suggest(std::string_view typed, const std::vector<std::string_view>& choices);

}  // namespace gangway
