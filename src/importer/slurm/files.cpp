#include "importer/slurm/files.h"

#include <fmt/core.h>
#include <glob.h>
#include <unistd.h>

#include <algorithm>

#include "base/limits.h"
#include "base/text.h"
#include "os/files.h"
#include "os/paths.h"

namespace gangway::importer {
namespace {

constexpr std::string_view kBlanks = " \t";
// Files that each include the next twice would otherwise multiply without end.
constexpr std::size_t kMostFiles = 10'000;
constexpr std::size_t kMostSettings = 1'000'000;
constexpr std::string_view kHeads =
    "NodeName PartitionName NodeSet DownNodes FrontendName SwitchName BlockName Name";

using Pairs = std::vector<std::pair<std::string, std::string>>;

bool is_key(std::string_view text) {
  return !text.empty() &&
         lower_case(text).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_.") == std::string::npos;
}

std::string without_comment(std::string_view line) {
  constexpr std::string_view kNoBreakSpace = "\u00A0";
  std::string text;
  for (std::size_t at = 0; at < line.size() && line[at] != '#'; ++at) {
    if (line.substr(at).starts_with(kNoBreakSpace)) {
      text += ' ';
      ++at;
    } else {
      text += line.substr(at).starts_with("\\#") ? line[++at] : line[at];
    }
  }
  return std::string{trim(text)};
}

Result<Pairs> pairs_of(std::string_view line) {
  Pairs pairs;
  for (; !line.empty(); line = trim(line)) {
    const std::size_t equals = line.find('=');
    const std::string_view key = trim(line.substr(0, equals));
    if (equals == std::string_view::npos || !is_key(key)) {
      return fail(Fault::Invalid, fmt::format("'{:.40}' is not KEY=VALUE", line),
                  "quote a value that has blanks, and begin a comment with #");
    }
    line = trim(line.substr(equals + 1));
    const std::size_t quotes = line.starts_with('"') ? 1 : 0;
    const std::size_t end =
        quotes != 0 ? line.find('"', 1) : std::min(line.find_first_of(kBlanks), line.size());
    if (end == std::string_view::npos) return fail(Fault::Invalid, "a quote is not closed", "close it");
    pairs.emplace_back(key, line.substr(quotes, end - quotes));
    line.remove_prefix(end + quotes);
  }
  return pairs;
}

std::string subject_of(std::string_view head, std::string_view name) {
  std::string kind = lower_case(head);
  if (kind.ends_with("name")) kind.resize(kind.size() - 4);
  return fmt::format("{} {:.60}", kind.empty() ? "device" : kind, name);
}

class ConfReader {
 public:
  explicit ConfReader(Ledger& ledger) : ledger_{ledger} {}

  Result<> read(const std::string& path) {
    const auto refuse = [&](std::string problem, std::string fix) {
      return fail({Fault::TooLarge, path, std::move(problem), std::move(fix)});
    };
    const std::string real = os::real_path(path).value_or(path);
    if (contains(open_, real))
      return fail({.place = path, .problem = "it includes itself", .fix = "remove this line"});
    if (open_.size() == kMaxNesting)
      return refuse(fmt::format("includes are nested more than {} deep", kMaxNesting), "flatten them");
    if (++files_ > kMostFiles)
      return refuse(fmt::format("more than {} files are included", kMostFiles), "include each once");
    auto file = sim::LogFile::read(path);
    if (!file) return fail(file.error());
    open_.push_back(real);
    while (const auto first = file->next()) {
      const std::string place = place_in(*file);
      std::string line = without_comment(*first);
      while (line.ends_with('\\')) {
        line.pop_back();
        // The indentation is gone, and it may be all that parts two settings.
        if (!line.ends_with(',')) line += ' ';
        line += without_comment(trim(file->next_whole().value_or("")));
      }
      const Names words = words_of(line);
      if (words.size() == 2 && equal_ignoring_case(words[0], "include")) {
        if (auto done = include(ledger_.add(place, {}, words[0], words[1]), os::parent_directory(path));
            !done)
          return done;
      } else if (const auto pairs = pairs_of(trim(line)); !pairs) {
        ledger_.unreadable(place, line, pairs.error().text());
      } else {
        add(place, *pairs);
      }
      if (ledger_.settings().size() > kMostSettings)
        return refuse(fmt::format("there are more than {} settings", kMostSettings),
                      "put like nodes on one line");
    }
    open_.pop_back();
    return {};
  }

  ConfFile conf;

 private:
  // Only a limit stops the reading.
  Result<> include(Setting& line, const std::string& directory) {
    std::string pattern = line.value;
    if (const std::size_t mark = pattern.find("%c"); mark != std::string::npos)
      pattern.replace(mark, 2, lower_case(conf.cluster.value("ClusterName")));
    if (directory != ".") pattern = os::absolute_path(pattern, directory);
    Names paths{pattern};
    if (contains(line.value, '*')) {
      glob_t found{};
      ::glob(pattern.c_str(), 0, nullptr, &found);
      paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
      ::globfree(&found);
    }
    line.needless(paths.empty() ? "no file has such a name" : "its settings are listed by themselves");
    for (const std::string& path : paths) {
      Result<> included = read(path);
      if (!included && included.error().fault == Fault::TooLarge) return included;
      if (!included) line.unreadable(included.error());
    }
    return {};
  }

  void add(const std::string& place, const Pairs& pairs) {
    if (pairs.empty()) return;
    const auto& [head, name] = pairs.front();
    if (!matches(head, kHeads)) {
      for (const auto& [key, value] : pairs)
        conf.cluster.settings.push_back(&ledger_.add(place, {}, key, value));
      return;
    }
    const std::string subject = subject_of(head, name);
    std::vector<Setting*>& defaults = defaults_[lower_case(head)];
    Record record{name, &ledger_.add(place, subject, head, name), defaults};
    for (std::size_t i = 1; i < pairs.size(); ++i)
      record.settings.push_back(&ledger_.add(place, subject, pairs[i].first, pairs[i].second));
    if (!equal_ignoring_case(name, "DEFAULT")) return conf.things.push_back(std::move(record));
    defaults = record.settings;
    for (Setting* setting : defaults) {
      if (!setting->verdict) setting->needless("no later line takes this default");
    }
    record.head->needless("its settings are carried into the lines below it");
  }

  Ledger& ledger_;
  Names open_;
  std::size_t files_ = 0;
  std::map<std::string, std::vector<Setting*>> defaults_;
};

// Colons part the settings, but also stand inside quotes, in times and in gres/gpu:a100=2.
std::vector<std::string_view> dump_fields(std::string_view text) {
  std::vector<std::string_view> fields;
  std::size_t start = 0;
  bool is_quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool is_last = at + 1 == text.size();
    if (text[at] == '\'')
      is_quoted = is_quoted ? !is_last && text[at + 1] != ':' : at == 0 || text[at - 1] == '=';
    if (text[at] != ':' || is_quoted) continue;
    const std::string_view field = text.substr(start, at - start);
    const bool names_model = field.substr(field.find_last_of(",=") + 1).starts_with("gres/");
    if (names_model || (!is_last && text[at + 1] >= '0' && text[at + 1] <= '9')) continue;
    fields.push_back(field);
    start = at + 1;
  }
  if (start < text.size()) fields.push_back(text.substr(start));
  return is_quoted ? std::vector<std::string_view>{} : fields;
}

}  // namespace

std::vector<Record*> ConfFile::all(std::string_view keys) {
  std::vector<Record*> found;
  for (Record& record : things) {
    if (matches(record.head->key, keys)) found.push_back(&record);
  }
  return found;
}

Result<ConfFile> read_conf_file(Ledger& ledger, const std::string& path) {
  ConfReader reader{ledger};
  return reader.read(path).map([&] { return std::move(reader.conf); });
}

Result<ConfFile> read_conf_beside(Ledger& ledger, const std::string& path, std::string_view name) {
  const std::string other = path.substr(0, path.rfind('/') + 1).append(name);
  return ::access(other.c_str(), F_OK) == 0 ? read_conf_file(ledger, other) : ConfFile{};
}

Result<std::vector<Record>> read_dump(Ledger& ledger, sim::LogFile& file) {
  std::vector<Record> records;
  while (const auto line = file.next()) {
    if (line->starts_with('#')) continue;
    const std::size_t dash = std::min(line->find('-'), line->size() - 1);
    const std::string_view kind = trim(line->substr(0, dash));
    const std::vector<std::string_view> fields = dump_fields(trim(line->substr(dash + 1)));
    const auto has_value = [](std::string_view field) { return contains(field, '='); };
    if (!matches(kind, "Cluster Parent Account User QOS") || fields.empty() ||
        !std::all_of(fields.begin() + 1, fields.end(), has_value)) {
      ledger.unreadable(place_in(file), *line, "it is not like Account - 'name':KEY=VALUE:KEY=VALUE");
      // What follows must not land in the account before.
      if (matches(*line, "Parent*")) records.push_back({.head = &ledger.add(place_in(file), {}, "Parent")});
      continue;
    }
    const std::string name{unquoted(fields.front())};
    const std::string subject = lower_case(kind) + ' ' + name;
    Record& record = records.emplace_back(Record{name, &ledger.add(place_in(file), subject, kind, name)});
    for (const std::string_view field : std::span{fields}.subspan(1)) {
      const std::size_t equals = field.find('=');
      record.settings.push_back(&ledger.add(place_in(file), subject, trim(field.substr(0, equals)),
                                            unquoted(field.substr(equals + 1))));
    }
  }
  if (!records.empty()) return records;
  return fail({.place = file.name(),
               .problem = "it has no accounts",
               .fix = "make it with `sacctmgr dump CLUSTER file=FILE`"});
}

Result<ParsableTable> ParsableTable::open(Ledger& ledger, sim::LogFile& file, std::string_view needed,
                                          std::string_view command) {
  file.skip_title_above(needed.substr(0, needed.find(' ')));
  for (const sim::LogFile::Line& line : file.title())
    ledger.unreadable(line.place, line.text, "it stands above the headings");
  ParsableTable table{ledger, file};
  for (const std::string_view heading : split(needed, ' ')) {
    if (table.table_.column({heading})) continue;
    return file.damage(fmt::format("there is no heading '{}' on this first line", heading),
                       fmt::format("make the file with `{}`", command));
  }
  return table;
}

std::string_view ParsableTable::operator[](std::string_view heading) const {
  return table_.cell(table_.column({heading}));
}

bool ParsableTable::next_row() {
  while (true) {
    const Result<bool> has_row = table_.next_row();
    if (has_row) return *has_row;
    ledger_->unreadable(place_in(*file_), line(), has_row.error().problem);
  }
}

}  // namespace gangway::importer
