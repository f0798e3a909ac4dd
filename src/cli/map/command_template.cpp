#include "cli/map/command_template.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>

#include "base/base_name.h"
#include "base/environment_block.h"
#include "base/shell_quoted.h"
#include "base/text.h"

namespace gangway::cli::map {
namespace {

using Context = ShellReader::Context;

constexpr auto kOperators = std::to_array<std::string_view>(
    {"|", "||", "&&", ";", "<", ">", ">>", "2>", "2>>", "2>&1", ">&2", ">/dev/null", "2>/dev/null"});
constexpr auto kBuiltIns = std::to_array<std::string_view>({":", ".", "source", "exit", "command", "type"});

std::string_view without_extension(std::string_view path) {
  const std::size_t last = path.find_last_of("./");
  return last != std::string_view::npos && path[last] == '.' ? path.substr(0, last) : path;
}

// As dirname has it.
std::string_view directory_of(std::string_view path) {
  const auto without_slashes = [](std::string_view text) {
    return text.substr(0, text.find_last_not_of('/') + 1);
  };
  const std::string_view whole = without_slashes(path);
  const std::string_view directory = without_slashes(whole.substr(0, whole.rfind('/') + 1));
  if (!directory.empty()) return directory;
  return path.starts_with('/') ? "/" : ".";
}

tl::unexpected<Error> refuse_for_second_shell(std::string_view value) {
  return fail(Fault::Invalid,
              fmt::format("'{:.80}' would be text for a shell that the command starts", value),
              R"(give it to that shell as an argument, as in sh -c 'gzip "$1"' sh {})");
}

Result<> check_value(const std::string& value, Context context, std::string_view script_before) {
  // There a shell reads even a variable's value as an expression.
  if (context == Context::Arithmetic && !parse_number<std::int64_t>(value)) {
    return fail(Fault::Invalid,
                fmt::format("'{:.80}' is not a whole number, and the command calculates with it", value));
  }
  if (!value.empty() && shell_quoted(value) != value && ends_in_second_script(script_before))
    return refuse_for_second_shell(value);
  return {};
}

// `word` is fit to stand outside quotes, so those that are open are closed for it.
std::string between_quotes(std::string_view word, Context context) {
  switch (context) {
    case Context::SingleQuotes: return fmt::format("'{}'", word);
    case Context::EscapingQuotes: return fmt::format("'{}$'", word);
    case Context::DoubleQuotes: return fmt::format(R"("{}")", word);
    default: return std::string{word};
  }
}

bool is_shell_text(const Words& words) {
  const std::string& first = words.front();
  if (std::ranges::any_of(words, [](const std::string& word) { return contains(kOperators, word); }))
    return true;
  return first.find_first_of(" \t\n|&;<>()$`'\"=") != std::string::npos && ::access(first.c_str(), X_OK) != 0;
}

}  // namespace

CommandSpec complete_command(CommandSpec typed, const CommandHabits& habits) {
  Words& words = typed.words;
  std::string shell{find_variable(habits.environment, "SHELL").value_or("")};
  if (!is_shell(shell)) shell = "/bin/sh";
  const bool is_text = !habits.is_literal && is_shell_text(words);
  const bool is_function = find_variable(habits.environment, "BASH_FUNC_" + words.front() + "%%").has_value();
  if (is_text) {
    words = {shell, "-c", join(words, " ")};
    typed.hidden_words = 2;
  } else if (is_function || contains(kBuiltIns, words.front())) {
    if (is_function || words.front() == "source") shell = "bash";
    words.insert(words.begin(), {shell, "-c", R"("$@")", shell});
    typed.hidden_words = 4;
  }
  if (CommandTemplate{typed}.has_placeholder()) return typed;
  if (is_text) {
    words.back() = std::string{trim(words.back())} + ' ' + typed.whole;
  } else {
    words.push_back(typed.whole);
  }
  return typed;
}

CommandTemplate::CommandTemplate(const CommandSpec& spec) : hidden_words_{spec.hidden_words} {
  for (std::size_t place = 0; place < spec.words.size(); ++place) {
    const bool is_script = reading_of_last(std::span{spec.words}.first(place + 1)) == Reading::Script;
    Word& word = words_.emplace_back(parse(spec.words[place], is_script, spec));
    // `sh -c {}` asks in so many words for the input to be run.
    if (word.is_one_placeholder()) word.is_script = false;
  }
}

std::string CommandTemplate::unknown_column() const {
  const auto is_of_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  for (const Word& word : words_) {
    for (const Part& part : word.parts) {
      const std::string& text = part.text;
      for (auto open = text.begin(); (open = std::find(open, text.end(), '{')) != text.end(); ++open) {
        const auto close = std::find_if_not(open + 1, text.end(), is_of_name);
        const bool is_variable = open != text.begin() && open[-1] == '$';
        if (!is_variable && close != open + 1 && close != text.end() && *close == '}')
          return {open, close + 1};
      }
    }
  }
  return {};
}

bool CommandTemplate::Word::is_one_placeholder() const {
  return parts.size() == 2 && parts.front().text.empty() && parts.back().text.empty();
}

auto CommandTemplate::placeholder_in(std::string_view inside, const CommandSpec& spec)
    -> std::optional<Placeholder> {
  using enum Placeholder::Takes;
  if (inside == "#") return Placeholder{.takes = Task};
  if (inside == "%") return Placeholder{.takes = Slot};
  constexpr auto kEndings = std::to_array<std::pair<std::string_view, Placeholder::Takes>>(
      {{"", All}, {"//", Directory}, {"/.", BaseNoExtension}, {"/", Base}, {".", NoExtension}});
  for (const auto& [ending, takes] : kEndings) {
    if (!inside.ends_with(ending)) continue;
    const std::string_view column = inside.substr(0, inside.size() - ending.size());
    if (column.empty()) return takes == All ? std::nullopt : std::optional{Placeholder{.takes = takes}};
    if (const auto named = std::ranges::find(spec.column_names, column); named != spec.column_names.end())
      return Placeholder{.takes = takes, .column = named - spec.column_names.begin() + 1};
    if (const auto place = parse_number<std::int32_t>(column); place && *place != 0)
      return Placeholder{.takes = takes, .column = *place};
  }
  return std::nullopt;
}

auto CommandTemplate::parse(std::string_view text, bool is_script, const CommandSpec& spec) -> Word {
  Word word{.parts = {{}}, .is_script = is_script};
  ShellReader shell;
  for (std::size_t at = 0; at < text.size();) {
    const std::string_view rest = text.substr(at);
    std::optional<Placeholder> found;
    std::size_t length = spec.whole.size();
    if (rest.starts_with(spec.whole)) {
      found.emplace();
    } else if (rest.front() == '{' && (length = rest.find('}') + 1) != 0) {
      found = placeholder_in(rest.substr(1, length - 2), spec);
    }
    if (found) {
      found->context = shell.context();
      word.parts.back().placeholder = found;
      word.parts.emplace_back();
    } else {
      length = is_script ? shell.read(text, at) : 1;
      word.parts.back().text += rest.substr(0, length);
    }
    at += length;
  }
  return word;
}

Result<> CommandTemplate::check() const {
  for (const Word& word : words_) {
    for (const Part& part : word.parts) {
      if (const std::size_t opening = part.text.find("{=");
          opening != std::string::npos && part.text.find("=}", opening + 2) != std::string::npos) {
        return fail(Fault::Invalid, "{= Perl =} is not supported",
                    "change the input with sed or awk before it is read");
      }
      if (part.placeholder && part.placeholder->context == Context::QuotedDocument) {
        return fail(Fault::Invalid, "a placeholder cannot be filled in a here-document whose name is quoted",
                    "pass it to the program as an argument");
      }
    }
  }
  return {};
}

bool CommandTemplate::has_placeholder() const {
  return std::ranges::any_of(words_, [](const Word& word) { return word.parts.size() > 1; });
}

std::size_t CommandTemplate::columns_used() const {
  std::int64_t most = 0;
  for (const Word& word : words_) {
    for (const Part& part : word.parts) {
      if (part.placeholder) most = std::max(most, std::abs(part.placeholder->column));
    }
  }
  return static_cast<std::size_t>(most);
}

Words CommandTemplate::values_for(const Placeholder& placeholder, const Filling& filling) {
  using enum Placeholder::Takes;
  if (placeholder.takes == Task) return {std::to_string(filling.task)};
  if (placeholder.takes == Slot) return {std::to_string(filling.slot)};
  const auto count = static_cast<std::int64_t>(filling.values.size());
  const std::int64_t column = placeholder.column < 0 ? count + 1 + placeholder.column : placeholder.column;
  Words values;
  for (std::int64_t place = 1; place <= count; ++place) {
    if (placeholder.column != 0 && place != column) continue;
    std::string_view value = filling.values[static_cast<std::size_t>(place - 1)];
    if (placeholder.takes == Base || placeholder.takes == BaseNoExtension) value = base_name(value);
    if (placeholder.takes == NoExtension || placeholder.takes == BaseNoExtension)
      value = without_extension(value);
    values.emplace_back(placeholder.takes == Directory ? directory_of(value) : value);
  }
  return values;
}

void CommandTemplate::add_plainly(Words& out, const Word& word, const Filling& filling) {
  if (word.is_one_placeholder()) {
    for (std::string& value : values_for(*word.parts.front().placeholder, filling))
      out.push_back(std::move(value));
    return;
  }
  std::string& text = out.emplace_back();
  for (const Part& part : word.parts) {
    text += part.text;
    if (part.placeholder) text += join(values_for(*part.placeholder, filling), " ");
  }
}

// The values are set before any of the user's text, so a misjudged quote can never make code of one.
Result<std::string> CommandTemplate::script_to_run(const Word& word, const Filling& filling) {
  std::string settings;
  std::string script;
  std::string with_command;
  int count = 0;
  for (const Part& part : word.parts) {
    script += part.text;
    if (!part.placeholder) continue;
    const Context context = part.placeholder->context;
    Words uses = values_for(*part.placeholder, filling);
    for (std::string& use : uses) {
      if (auto checked = check_value(use, context, script); !checked) return fail(checked.error());
      if (has_command_in_subscript(use)) with_command = use;
      settings += fmt::format("gangway_{}={}; ", ++count, shell_quoted(use));
      use = fmt::format("${{gangway_{}}}", count);
      if (context == Context::Bare || context == Context::Backticks || context == Context::SingleQuotes ||
          context == Context::EscapingQuotes)
        use = between_quotes('"' + use + '"', context);
    }
    script += join(uses, " ");
  }
  if (!with_command.empty() && may_evaluate_variables(script)) {
    return fail(
        Fault::Invalid,
        fmt::format("the command calculates, and a shell may then run what is in the brackets of '{:.80}'",
                    with_command),
        "leave that input out");
  }
  return script.insert(script_offset(script), settings);
}

std::string CommandTemplate::script_shown(const Word& word, const Filling& filling) {
  std::string script;
  for (const Part& part : word.parts) {
    script += part.text;
    if (!part.placeholder) continue;
    Words values = values_for(*part.placeholder, filling);
    for (std::string& value : values) {
      if (const std::string quoted = shell_quoted(value); quoted != value)
        value = between_quotes(quoted, part.placeholder->context);
    }
    script += join(values, " ");
  }
  return script;
}

Result<Words> CommandTemplate::words_to_run(const Filling& filling) const {
  Words words;
  for (const Word& word : words_) {
    if (!word.is_script) {
      add_plainly(words, word, filling);
      if (word.parts.size() == 1 || word.is_one_placeholder() ||
          reading_of_last(words) != Reading::ScriptOfOtherSyntax)
        continue;
      for (const Part& part : word.parts) {
        for (const std::string& value : part.placeholder ? values_for(*part.placeholder, filling) : Words{}) {
          if (shell_quoted(value) != value) return refuse_for_second_shell(value);
        }
      }
      continue;
    }
    Result<std::string> script = script_to_run(word, filling);
    if (!script) return fail(script.error());
    words.push_back(std::move(*script));
  }
  if (words.empty()) return fail(Fault::Invalid, "the input has no column for the program's name");
  return words;
}

std::string CommandTemplate::shown(const Filling& filling) const {
  Words words;
  for (std::size_t place = hidden_words_; place < words_.size(); ++place) {
    const Word& word = words_[place];
    if (word.is_script && place == hidden_words_) return script_shown(word, filling);
    if (word.is_script) {
      words.push_back(script_shown(word, filling));
    } else {
      add_plainly(words, word, filling);
    }
  }
  for (std::string& word : words) word = shell_quoted(word);
  return join(words, " ");
}

std::string CommandTemplate::plain_text(const Filling& filling) const {
  Words words;
  for (const Word& word : words_) add_plainly(words, word, filling);
  return join(words, " ");
}

}  // namespace gangway::cli::map
