#include "config/document.h"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <optional>
#include <sstream>

#include "base/limits.h"
#include "base/text.h"

namespace gangway::config {
namespace {

// Values and their bytes, with aliases written out.
constexpr std::size_t kMaxWeight = std::size_t{4} << 20U;

// An exception is the only way to stop yaml-cpp's parser from a handler.
struct Stop {
  Error error;
};

[[noreturn]] void stop(int line, std::string problem, std::string fix) {
  throw Stop{fail_at(line, std::move(problem), std::move(fix)).value()};
}

// Builds from events because yaml-cpp's own tree takes duplicate keys and any alias bomb.
class Builder final : public YAML::EventHandler {
 public:
  std::shared_ptr<const Value> root = std::make_shared<Value>();
  int document_line = 1;

  void OnDocumentStart(const YAML::Mark& mark) override {
    document_line = mark.line + 1;
    anchors_.clear();
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    finish({.value = {.line = mark.line + 1}, .anchor = anchor});
  }
  void OnScalar(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                const std::string& text) override {
    finish({.value = {.kind = Value::Kind::Text, .line = mark.line + 1, .text = text},
            .anchor = anchor,
            .weight = 1 + text.size()});
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end())
      stop(mark.line + 1, "this alias is inside the value that it names", "remove it");
    add(found->second, mark.line + 1);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value) override {
    open(Value::Kind::List, mark.line + 1, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value) override {
    open(Value::Kind::Map, mark.line + 1, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Part {
    Value value;
    YAML::anchor_t anchor = YAML::NullAnchor;
    std::size_t weight = 1;
    std::size_t depth = 0;
  };
  struct Finished {
    std::shared_ptr<const Value> value;
    std::size_t weight;
    std::size_t depth;
  };

  void check_depth(std::size_t below, int line) const {
    if (open_.size() + below > kMaxNesting) {
      stop(line, fmt::format("values are nested more than {} deep", kMaxNesting), "flatten them");
    }
  }

  void open(Value::Kind kind, int line, YAML::anchor_t anchor) {
    check_depth(1, line);
    open_.push_back({.value = {.kind = kind, .line = line}, .anchor = anchor, .depth = 1});
  }

  void close() {
    Part part = std::move(open_.back());
    open_.pop_back();
    if (part.value.kind == Value::Kind::Map) pair_up(part.value);
    finish(std::move(part));
  }

  void finish(Part part) {
    const Finished done{std::make_shared<const Value>(std::move(part.value)), part.weight, part.depth};
    if (part.anchor != YAML::NullAnchor) anchors_.insert_or_assign(part.anchor, done);
    add(done, done.value->line);
  }

  void add(const Finished& child, int line) {
    if (open_.empty()) {
      if (child.value->kind == Value::Kind::Nothing) return;
      if (root->kind != Value::Kind::Nothing) {
        stop(line, "a second YAML document starts here", "remove the '---' above it");
      }
      root = child.value;
      return;
    }
    check_depth(child.depth, line);
    Part& parent = open_.back();
    parent.value.items.push_back(child.value);
    parent.depth = std::max(parent.depth, child.depth + 1);
    parent.weight += child.weight;
    if (parent.weight > kMaxWeight) {
      stop(line, fmt::format("aliases make the file larger than {} bytes", kMaxWeight), "use fewer of them");
    }
  }

  // A map's keys and values arrive in turn.
  static void pair_up(Value& map) {
    std::map<std::string_view, int> lines;
    std::vector<std::shared_ptr<const Value>> merged;
    const auto items = std::exchange(map.items, {});
    for (std::size_t i = 0; i + 1 < items.size(); i += 2) {
      const Value& key = *items[i];
      const auto& value = items[i + 1];
      if (key.kind != Value::Kind::Text) {
        stop(key.line, fmt::format("a key must be a word, not {}", key.described()), "write 'key: value'");
      }
      if (const auto [first, is_new] = lines.emplace(key.text, key.line); !is_new) {
        stop(key.line, fmt::format("{} is already set on line {}", key.described(), first->second),
             "keep one of the two");
      }
      if (key.text != "<<") {
        map.entries.push_back({items[i], value});
      } else {
        merged = value->kind == Value::Kind::List ? value->items : std::vector{value};
      }
    }
    for (const auto& source : merged) {
      if (source->kind != Value::Kind::Map) {
        stop(lines["<<"], fmt::format("'<<' cannot merge {}", source->described()),
             "give it an alias of keys and values");
      }
      for (const Value::Entry& entry : source->entries) {
        if (lines.emplace(entry.key->text, entry.key->line).second) map.entries.push_back(entry);
      }
    }
  }

  std::vector<Part> open_;
  std::map<YAML::anchor_t, Finished> anchors_;
};

// yaml-cpp knows neither a lone carriage return as a line end, so that one comment would hide the whole file,
// nor the no-break spaces of text pasted from a web page.
std::string with_plain_blanks(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\u00A0";
  std::string plain;
  while (!text.empty()) {
    const bool no_break = text.starts_with(kNoBreakSpace);
    const char first = no_break ? ' ' : text.front();
    text.remove_prefix(no_break ? kNoBreakSpace.size() : 1);
    // UTF-16 has a zero byte between the two halves of a line end.
    const std::size_t next = first == '\r' ? text.find_first_not_of('\0') : 0;
    plain += first == '\r' && (next == std::string_view::npos || text[next] != '\n') ? '\n' : first;
  }
  return plain;
}

// yaml-cpp blames another line for a tab in the indentation. It also refuses tabs on a line that says
// nothing, so those are dropped. Its spaces stay, since it may be part of a text of several lines.
Result<std::string> check_indentation(const std::vector<std::string_view>& lines) {
  std::string text;
  int number = 0;
  std::optional<bool> is_json;
  for (const std::string_view line : lines) {
    if (++number > 1) text += '\n';
    const std::string_view words = trim(line);
    const std::string_view spaces = line.substr(0, line.find_first_not_of(' '));
    if (words.empty() || words.starts_with('#')) {
      text.append(spaces) += words;
      continue;
    }
    text += line;
    if (!is_json) is_json = words.starts_with('{');
    if (line[spaces.size()] == '\t' && !*is_json)
      return fail_at(number, "this line is indented with a tab", "use spaces");
    if (line.starts_with("```")) return fail_at(number, "this is a Markdown code fence", "remove it");
  }
  return text;
}

tl::unexpected<Error> syntax_error(const YAML::Exception& error, const std::vector<std::string_view>& lines) {
  const auto index =
      static_cast<std::size_t>(std::clamp(error.mark.line, 0, static_cast<int>(lines.size()) - 1));
  const std::string_view line = trim(lines[index]);
  const bool in_brackets = error.msg.find("flow") != std::string::npos;
  const auto column = static_cast<std::size_t>(std::max(error.mark.column, 0));
  const bool needs_quotes = error.msg.find("alias") != std::string::npos ||
                            lines[index].substr(std::min(column, lines[index].size())).starts_with('@');
  return fail_at(static_cast<int>(index) + 1, fmt::format("'{:.60}' is not valid YAML ({})", line, error.msg),
                 needs_quotes  ? R"(quote a word that starts with @ or *: "@staff")"
                 : in_brackets ? "close each bracket, and quote a host list inside [] or {}: [\"n[1-4]\"]"
                               : "check the indentation, colons and quotes here and on the line above");
}

}  // namespace

std::string Value::described() const {
  switch (kind) {
    case Kind::Nothing: return "nothing";
    case Kind::Text: return fmt::format("'{:.80}'", text);
    case Kind::List: return "a list";
    case Kind::Map: break;
  }
  return "keys and values";
}

const Value* Value::find(std::string_view key) const {
  const auto found =
      std::ranges::find_if(entries, [&](const Entry& entry) { return entry.key->text == key; });
  return found == entries.end() ? nullptr : found->value.get();
}

tl::unexpected<Error> fail_at(int line, std::string problem, std::string fix) {
  return fail(Error{.place = std::to_string(line), .problem = std::move(problem), .fix = std::move(fix)});
}

Result<std::shared_ptr<const Value>> parse_document(std::string_view text) {
  const std::string plain = with_plain_blanks(text);
  const std::vector<std::string_view> lines = split(plain, '\n');
  const Result<std::string> checked = check_indentation(lines);
  if (!checked) return fail(checked.error());
  std::istringstream stream{*checked};
  Builder builder;
  try {
    YAML::Parser parser{stream};
    // Each document takes a line at least. The bound matters: yaml-cpp never gets past a stray comma.
    std::size_t documents = 0;
    while (parser.HandleNextDocument(builder)) {
      if (++documents > lines.size()) {
        return fail_at(builder.document_line, "this line is not valid YAML", "write 'key: value'");
      }
    }
  } catch (const Stop& stopped) {
    return fail(stopped.error);
  } catch (const YAML::Exception& error) {
    return syntax_error(error, lines);
  }
  return builder.root;
}

}  // namespace gangway::config
