#include "report/audit_search.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/hex.h"
#include "base/host_list.h"
#include "base/text.h"

namespace gangway::report {
namespace {

constexpr std::size_t kEntriesAtOnce = 1000;

// TIME.UID.KEY, with the key in hexadecimal.
std::string cursor_of(const store::CallRecord& entry) {
  return fmt::format("{}.{}.{}", entry.at.time_since_epoch().count(), entry.uid, in_hex(entry.key));
}

std::optional<store::CallRecord> entry_at(std::string_view cursor) {
  const std::vector<std::string_view> parts = split(cursor, '.');
  if (parts.size() != 3) return std::nullopt;
  store::CallRecord entry{.uid = parse_number<std::uint32_t>(parts[1]).value_or(0),
                          .at = Instant{Duration{parse_number<std::int64_t>(parts[0]).value_or(0)}}};
  for (std::string_view digits = parts[2]; digits.size() >= 2; digits.remove_prefix(2)) {
    unsigned char byte = 0;
    const std::string_view pair = digits.substr(0, 2);
    std::from_chars(pair.data(), pair.data() + pair.size(), byte, 16);
    entry.key += static_cast<char>(byte);
  }
  return cursor_of(entry) == cursor ? std::optional{entry} : std::nullopt;
}

// "12", "12.0" or "12_[3,5],14".
bool lists_job(std::string_view list, JobId id) {
  bool in_brackets = false;
  for (const std::string_view item : split(list, ',')) {
    if (!in_brackets && parse_number<std::uint64_t>(item.substr(0, item.find_first_of("_.:"))) == number(id))
      return true;
    in_brackets = (in_brackets || contains(item, '[')) && !contains(item, ']');
  }
  return false;
}

bool names_job(std::string_view action, JobId id) {
  const std::vector<std::string_view> words = split(action, ' ');
  for (std::size_t i = 1; i < words.size(); ++i) {
    if ((words[i - 1] == "job" || words[i - 1] == "step") && lists_job(words[i], id)) return true;
    if (words[i - 1] == "jobs" && i + 2 < words.size() && words[i + 1] == "to") {
      return parse_number<std::uint64_t>(words[i]) <= number(id) &&
             number(id) <= parse_number<std::uint64_t>(words[i + 2]);
    }
  }
  return false;
}

bool names_node(std::string_view action, const std::string& node) {
  const std::vector<std::string_view> words = split(action, ' ');
  for (std::size_t i = 1; i < words.size(); ++i) {
    if (!words[i - 1].starts_with("node") && !words[i - 1].starts_with("host")) continue;
    if (const auto names = expand_host_list(words[i]); names && contains(*names, node)) return true;
  }
  return false;
}

}  // namespace

Result<AuditSearch> AuditSearch::begin(wire::ReportAudit call, std::optional<std::uint32_t> only_uid) {
  AuditSearch search;
  // No key is empty, so this stands before every entry of its moment.
  search.last_.at = call.newest_first ? call.until : call.since;
  if (!call.cursor.empty()) {
    const auto last = entry_at(call.cursor);
    if (!last) {
      return fail(Fault::Invalid, fmt::format("'{:.80}' is not a cursor of the audit log", call.cursor),
                  "give the one from the page before, or none");
    }
    search.last_ = *last;
  }
  call.words = lower_case(call.words);
  search.call_ = std::move(call);
  search.only_uid_ = only_uid;
  search.report_.is_own_only = only_uid.has_value();
  return search;
}

bool AuditSearch::matches(const store::CallRecord& entry) const {
  return only_uid_.value_or(entry.uid) == entry.uid && entry.at >= call_.since && entry.at < call_.until &&
         (call_.users.empty() || contains(call_.users, entry.user) ||
          contains(call_.users, std::to_string(entry.uid))) &&
         (call_.words.empty() || lower_case(entry.action).find(call_.words) != std::string::npos) &&
         (call_.job == JobId{} || names_job(entry.action, call_.job)) &&
         (call_.node.empty() || names_node(entry.action, call_.node));
}

Result<> AuditSearch::advance(store::Reader& reader) {
  auto entries = reader.calls_from(last_, call_.newest_first, kEntriesAtOnce);
  if (!entries) return fail(entries.error());
  is_over_ = true;
  for (store::CallRecord& entry : *entries) {
    if (call_.newest_first ? entry.at < call_.since : entry.at >= call_.until) return {};
    if (matches(entry)) {
      if (report_.rows.size() >= call_.most_rows) {
        report_.cursor = cursor_of(last_);
        return {};
      }
      report_.rows.push_back({entry.at, entry.user, entry.uid, entry.action});
    }
    last_ = std::move(entry);
  }
  is_over_ = entries->size() < kEntriesAtOnce;
  return {};
}

}  // namespace gangway::report
