#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "cli/common/options.h"
#include "cli/slurm/accounting_table.h"
#include "cli/slurm/commands.h"
#include "cli/slurm/listing.h"
#include "cli/slurm/listing_format.h"
#include "cli/slurm/scontrol_session.h"

namespace gangway::cli {
namespace {

struct ShareOptions : ListingOptions {
  Typed accounts, users, format;
  bool all_users = false;
  bool only_users = false;
  bool is_long = false;
  bool with_partition = false;
  bool parsable = false;
  bool parsable2 = false;
};

struct ShareRow {
  const Share& share;
  const Policy& policy;
  // Null for the root.
  const Share* above = nullptr;
  std::size_t indent = 0;
};
using Row = const ShareRow&;

std::string fraction(double value) { return fmt::format("{:.6f}", value); }
std::string millionths(std::uint32_t value) { return fraction(value / 1e6); }

// Its part of its parent's share, over its part of the parent's usage.
std::string level_ratio(Row row) {
  if (row.above == nullptr) return {};
  if (row.share.usage == 0 || row.above->share == 0) return "inf";
  return fraction(static_cast<double>(row.share.share) / row.above->share *
                  static_cast<double>(row.above->usage) / static_cast<double>(row.share.usage));
}

std::string budget(Row row) {
  const Account* account =
      row.share.user.empty() ? find_named(row.policy.accounts, row.share.account) : nullptr;
  return account != nullptr && account->budget ? fmt::format("billing={}", *account->budget / 60) : "";
}

struct ShareField {
  scontrol::Keyword keyword;
  int width = 0;
  // Null for one that is always blank.
  std::string (*text)(Row) = nullptr;
};

constexpr auto kFields = std::to_array<ShareField>({
    {{"Account", 1}, -20, [](Row r) { return std::string(r.indent, ' ') + r.share.account; }},
    {{"Cluster", 1}, 10, [](Row r) { return r.policy.cluster_name; }},
    {{"EffectvUsage", 1}, 13, [](Row r) { return millionths(r.share.usage_part); }},
    {{"FairShare", 1}, 10, [](Row r) { return r.above == nullptr ? "" : millionths(r.share.factor); }},
    {{"GrpTRESMins", 1}, 30, budget},
    {{"GrpTRESRaw", 8}, 30, [](Row r) { return fmt::format("billing={}", r.share.spent / 60); }},
    {{"ID", 1}, 6},
    {{"LevelFS", 1}, 10, level_ratio},
    {{"NormShares", 5}, 11, [](Row r) { return millionths(r.share.share); }},
    {{"NormUsage", 5}, 11, [](Row r) { return r.above == nullptr ? "" : millionths(r.share.usage_part); }},
    {{"Partition", 1}, 12},
    {{"RawShares", 4}, 10, [](Row r) { return r.above == nullptr ? "" : std::to_string(r.share.weight); }},
    {{"RawUsage", 4}, 11, [](Row r) { return std::to_string(r.share.usage); }},
    {{"TRESRunMins", 1}, 30},
    {{"User", 1}, 10, [](Row r) { return r.share.user; }},
});

using S = ShareOptions;
std::string help_text();

Result<> list_fields(S& options, std::string_view /*value*/) {
  std::vector<std::string_view> names(kFields.size());
  std::ranges::transform(kFields, names.begin(), [](const ShareField& field) { return field.keyword.word; });
  return answer(options, name_grid(names));
}

constexpr auto kOptions = std::to_array<Option<S>>({
    {{"all", 'a', "", "every user, not only you"}, switch_on<&S::all_users>},
    {{"accounts", 'A', "LIST", "only these accounts"}, keep_value<&S::accounts>},
    {{"users", 'u', "LIST", "these users"}, keep_value<&S::users>},
    {{"Users", 'U', "", "no rows for accounts"}, switch_on<&S::only_users>},
    {{"long", 'l', "", "more fields"}, switch_on<&S::is_long>},
    {{"partition", 'm', "", "add the Partition field, which is blank"}, switch_on<&S::with_partition>},
    {{"format", 'o', "FIELD[%WIDTH],...", "these fields"}, keep_value<&S::format>},
    {{"helpformat", 'e', "", "list the fields"}, list_fields},
    {{"noheader", 'n', "", "leave out the headings"}, switch_on<&S::no_header>},
    {{"parsable", 'p', "", "end each field with |"}, switch_on<&S::parsable>},
    {{"parsable2", 'P', "", "put | between fields"}, switch_on<&S::parsable2>},
    {{"clusters", 'M', "NAME", "this cluster"}, keep_value<&S::clusters>},
    {{"verbose", 'v'}, be_verbose<S>},
    {{"version", 'V', "", "print the version"}, answer_version<S>},
    {{"help", 0, "", "print this help"}, [](S& s, std::string_view) { return answer(s, help_text()); }},
    {{"usage"}, [](S& s, std::string_view) { return answer(s, help_text()); }},
});

std::string help_text() {
  return "Usage: sshare [OPTION...]\n\nLists the tree of accounts with their shares, their decayed usage in "
         "billed "
         "seconds,\nand the fair-share factor that follows.\n\n" +
         option_help(kOptions);
}

std::string format_of(const S& options) {
  if (options.format) return *options.format;
  return fmt::format("Account,User,{}RawShares,NormShares,RawUsage,{}EffectvUsage,FairShare{}",
                     options.with_partition ? "Partition," : "", options.is_long ? "NormUsage," : "",
                     options.is_long ? ",LevelFS,GrpTRESMins,TRESRunMins" : "");
}

Result<> list_shares(const S& options) {
  AccountingTable table{{options.no_header, options.parsable || options.parsable2, options.parsable}};
  std::vector<const ShareField*> fields;
  for (const std::string& item : split_list(format_of(options))) {
    const std::string_view name = split(item, '%').front();
    const ShareField* field = fields.emplace_back(scontrol::find_keyword(kFields, name));
    if (field == nullptr)
      return listing_error(fmt::format("Invalid field requested: \"{}\"", name), "sshare -e lists them");
    table.add_column(field->keyword.word, field->width, item);
  }
  ClusterFacts cluster;
  if (options.clusters) {
    if (auto checked = check_clusters("sshare", *options.clusters, cluster); !checked) return checked;
  }
  const Result<wire::ClusterInfo>& info = cluster.info();
  const auto shares = info.and_then([](const auto&) { return Client{}.call(wire::ListShares{}); });
  if (!shares) return call_failure("Couldn't get shares from controller", shares.error());

  const std::vector<std::string> accounts = split_list(lower_case(options.accounts.value_or("")));
  const std::vector<std::string> users = split_list(options.users.value_or(info->caller.name));
  table.print_headings();
  // For each depth, the row that the walk is within, and the indent of what is shown below it.
  std::vector<std::pair<const Share*, std::size_t>> path;
  for (const Share& share : shares->rows) {
    path.resize(share.depth);
    const auto [above, indent] = path.empty() ? decltype(path)::value_type{} : path.back();
    const bool is_shown =
        (accounts.empty() || contains(accounts, share.account)) &&
        (share.user.empty() ? !options.only_users && (!share.is_removed || share.usage > 0)
                            : (options.all_users && !options.users) || contains(users, share.user));
    path.emplace_back(&share, is_shown ? indent + 1 : 0);
    if (!is_shown) continue;
    std::vector<std::string> texts;
    texts.reserve(fields.size());
    for (const ShareField* field : fields)
      texts.push_back(field->text != nullptr ? field->text({share, info->cluster.policy, above, indent})
                                             : "");
    table.print_row(texts);
  }
  return {};
}

Result<S> read_share_options(int argc, char** argv) {
  S options;
  const auto operands = read_options(argc, argv, kOptions, options);
  if (!operands) return listing_refusal("Try \"sshare --help\" for more information");
  if (!operands->empty()) return listing_error("Unrecognized option: " + operands->front());
  return options;
}

}  // namespace

int sshare_main(int argc, char** argv) {
  return run_listing("sshare", read_share_options(argc, argv), list_shares);
}

}  // namespace gangway::cli
