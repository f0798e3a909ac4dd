// The syntax of PBS's exports.

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "dialect/pbs/values.h"
#include "importer/pbs/parts.h"

namespace gangway::importer {
namespace {

std::string_view take_word(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find_first_of(" \t"));
  text = trim(text.substr(word.size()));
  return word;
}

class QmgrReader {
 public:
  QmgrReader(PbsSite& pbs, sim::LogFile& file) : pbs_{pbs}, ledger_{pbs.site.ledger}, file_{file} {}

  // False if it is no command.
  bool read(std::string_view line) {
    // A hook's program follows its `import`, in base64.
    if (is_in_hook_ && words_of(line).size() == 1) return true;
    const std::string verb = lower_case(take_word(line));
    const std::string kind = lower_case(take_word(line));
    const bool creates = verb == "create" || verb == "c";
    is_in_hook_ = verb == "import";
    if (kind == "hook" || kind == "pbshook") {
      const std::string name{take_word(line)};
      if (hooks_.insert(name).second)
        ledger_.add(place_in(file_), {}, "hook", name)
            .unsupported(
                "Python hooks do not run; see docs/submit-hook.md, and prologs and health checks in "
                "docs/nodes.md");
      return true;
    }
    if (!creates && verb != "set" && verb != "s") return false;
    if (kind == "server" || kind == "s") return !creates && assign(pbs_.server, {}, line);
    if (!matches(kind, "queue q node n resource sched")) return false;
    const bool has_name =
        kind != "sched" || creates || words_of(line.substr(0, line.find_first_of("+="))).size() > 1;
    const std::string name{has_name ? take_word(line) : "default"};
    if (name.empty() || contains(name, '=')) return false;
    if (kind == "sched" && name == "default") return creates || assign(pbs_.server, {}, line);
    if (kind == "resource" || kind == "sched") {
      Record other;
      if (creates) other.head = &ledger_.add(place_in(file_), {}, kind, name);
      const bool is_whole = creates || assign(other, kind + ' ' + name, line);
      if (other.find("type") != nullptr) pbs_.resource_types[name] = lower_case(other.value("type"));
      kind == "sched" ? other.judge_all(Verdict::Unsupported, "there is one scheduler")
                      : other.judge_all(Verdict::NotNeeded, "labels, devices and pools need no declaration");
      return is_whole;
    }
    const std::string subject = fmt::format("{} {}", kind.starts_with('q') ? "queue" : "node", name);
    std::vector<Record>& all = kind.starts_with('q') ? pbs_.queues : pbs_.vnodes;
    const auto [place, is_new] = places_.emplace(subject, all.size());
    if (is_new) all.push_back({name, &ledger_.add(place_in(file_), {}, split(subject, ' ').front(), name)});
    return (creates && line.empty()) || assign(all[place->second], subject, line);
  }

 private:
  bool assign(Record& record, const std::string& subject, std::string_view text) {
    const std::size_t equals = text.find('=');
    if (equals == std::string_view::npos) return false;
    std::string_view key = text.substr(0, equals);
    const bool adds = key.ends_with('+');
    key = trim(key.substr(0, key.size() - (adds ? 1 : 0)));
    const std::string_view value = unquoted(text.substr(equals + 1));
    if (words_of(key).size() != 1 || value.starts_with('"')) return false;
    if (Setting* list = adds ? record.find(key) : nullptr) {
      list->value += fmt::format(",{}", value);
    } else {
      record.settings.push_back(&ledger_.add(place_in(file_), subject, key, value));
    }
    return true;
  }

  PbsSite& pbs_;
  Ledger& ledger_;
  sim::LogFile& file_;
  std::map<std::string, std::size_t> places_;
  std::set<std::string> hooks_;
  bool is_in_hook_ = false;
};

}  // namespace

Result<Duration> parse_pbs_duration(std::string_view text) {
  if (const auto length = pbs::parse_duration(text); length && *length > Duration{}) return *length;
  return fail(Fault::Invalid, fmt::format("'{:.60}' is not a length of time", text),
              "write it like 12:00:00");
}

Result<bool> parse_pbs_boolean(std::string_view text) {
  if (const auto value = pbs::parse_boolean(text)) return *value;
  return fail(Fault::Invalid, fmt::format("'{:.60}' is neither true nor false", text), "write True or False");
}

Result<> read_qmgr(PbsSite& pbs, sim::LogFile& file) {
  QmgrReader reader{pbs, file};
  while (const auto line = file.next()) {
    if (!line->starts_with('#') && !reader.read(*line))
      pbs.site.ledger.unreadable(place_in(file), *line,
                                 "it is not like `create queue NAME` or `set queue NAME KEY = VALUE`");
  }
  if (!pbs.queues.empty()) return {};
  return fail({.place = file.name(),
               .problem = "it creates no queue",
               .fix = "make it with `qmgr -c 'print server'`"});
}

Result<> read_pbsnodes(PbsSite& pbs, sim::LogFile& file) {
  Ledger& ledger = pbs.site.ledger;
  for (Record& earlier : std::exchange(pbs.vnodes, {}))
    earlier.judge_all(Verdict::NotNeeded, "the list of nodes stands in its place");
  bool has_attributes = false;
  while (const auto line = file.next()) {
    const std::size_t equals = line->find('=');
    const Names words = words_of(line->substr(0, equals));
    if (line->starts_with('#')) continue;
    if (words.size() != 1 || (equals != std::string_view::npos && pbs.vnodes.empty())) {
      ledger.unreadable(place_in(file), *line, "it is neither a node's name nor KEY = VALUE below one");
    } else if (equals == std::string_view::npos) {
      pbs.vnodes.push_back({words[0], &ledger.add(place_in(file), {}, "node", words[0])});
    } else {
      Record& node = pbs.vnodes.back();
      node.settings.push_back(
          &ledger.add(place_in(file), "node " + node.name, words[0], trim(line->substr(equals + 1))));
      has_attributes = true;
    }
  }
  if (has_attributes) return {};
  return fail(
      {.place = file.name(), .problem = "it describes no node", .fix = "make it with `pbsnodes -av`"});
}

void read_sched_config(PbsSite& pbs, sim::LogFile& file) {
  Ledger& ledger = pbs.site.ledger;
  std::vector<Setting*> off_peak;
  while (const auto line = file.next()) {
    if (line->starts_with('#')) continue;
    std::string_view rest = *line;
    const std::string_view key = rest.substr(0, rest.find_first_of(": \t"));
    rest = trim(rest.substr(key.size()));
    const bool has_colon = rest.starts_with(':');
    rest = trim(rest.substr(has_colon ? 1 : 0));
    const std::size_t end =
        rest.starts_with('"') ? rest.find('"', 1) + 1 : std::min(rest.find_first_of(" \t"), rest.size());
    const std::string_view period = trim(rest.substr(end, rest.find('#', end) - end));
    if (!has_colon || end == 0 || !(period.empty() || matches(period, "all prime non_prime none"))) {
      ledger.unreadable(place_in(file), *line,
                        "it is not like KEY: VALUE, with all, prime or non_prime after it");
      continue;
    }
    Setting& setting = ledger.add(place_in(file), {}, key, unquoted(rest.substr(0, end)));
    (matches(period, "non_prime") ? off_peak : pbs.sched_config.settings).push_back(&setting);
  }
  for (Setting* setting : off_peak) {
    pbs.sched_config.has(setting->key, setting->value)
        ? setting->needless("it is the same in prime time")
        : setting->unsupported("the setting for prime time holds at all times");
  }
}

Result<> import_pbs(Site& site, PbsExports& exports) {
  site.scheduler = "PBS";
  PbsSite pbs{.site = site, .now = exports.now};
  if (auto read = read_qmgr(pbs, exports.server); !read) return read;
  for (sim::LogFile& file : exports.more) {
    if (auto read = read_qmgr(pbs, file); !read) return read;
  }
  if (auto read = exports.nodes ? read_pbsnodes(pbs, *exports.nodes) : Result<>{}; !read) return read;
  std::optional<std::string> folder;
  if (!exports.sched_config.empty()) {
    auto file = sim::LogFile::read(exports.sched_config);
    if (!file) return fail(file.error());
    if (file->peek().empty())
      return fail({.place = file->name(),
                   .problem = "it is empty",
                   .fix = "copy $PBS_HOME/sched_priv/sched_config again"});
    read_sched_config(pbs, *file);
    folder = exports.sched_config.substr(0, exports.sched_config.rfind('/') + 1);
  }
  return import_pbs_scheduler(pbs, folder).map([&] {
    import_pbs_nodes(pbs);
    import_pbs_server(pbs);
  });
}

}  // namespace gangway::importer
