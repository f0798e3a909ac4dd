#include "api/job_maker.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <mutex>

#include "base/base_name.h"
#include "base/limits.h"
#include "base/text.h"
#include "base/utf8.h"
#include "dialect/pbs/syntax.h"
#include "os/files.h"
#include "os/paths.h"

namespace gangway::api {
namespace {

namespace submit = cli::submit;
using Kind = Value::Kind;

constexpr std::size_t kMostWarnings = 100;
// The others are about the command's own terminal, or have a form of their own here.
constexpr std::array<std::string_view, 5> kNotOptions{"help", "wait", "follow", "dry-run", "env"};

struct OptionRow {
  std::size_t row = 0;
  const cli::OptionName* option = nullptr;
};

// By its name with underscores.
const std::map<std::string, OptionRow, std::less<>>& option_rows() {
  static const auto kRows = [] {
    std::map<std::string, OptionRow, std::less<>> rows;
    const std::vector<const cli::OptionName*> options = submit::options();
    for (std::size_t row = 0; row < options.size(); ++row) {
      std::string name = options[row]->name;
      if (contains(kNotOptions, name) || options[row]->help.empty()) continue;
      std::ranges::replace(name, '-', '_');
      rows[name] = {row, options[row]};
    }
    return rows;
  }();
  return kRows;
}

Result<> apply_option(const Value& member, submit::Settings& settings) {
  const auto found = option_rows().find(member.key);
  if (found == option_rows().end()) return unknown_field(member.key, job_fields());
  const bool is_switch = found->second.option->value.empty();
  if (is_switch != (member.kind == Kind::Switch))
    return fail_at(member.key, {.problem = is_switch ? "it is neither true nor false"
                                                     : "it takes a value, not true or false"});
  if (is_switch && member.text == "false") return {};
  Result<std::string> value = member.flat();
  if (!value) return fail_at(member.key, value.error());
  if (member.kind == Kind::List && member.parts.empty()) return {};
  if (const Result<Instant> time = member.key == "begin" ? parse_time(*value) : fail(Error{}))
    *value = fmt::format("uts{}", unix_seconds(*time));
  Result<> applied = submit::apply({{found->second.row, *value}}, settings);
  if (!applied) applied.error().place = member.key;
  return applied;
}

Result<> apply_variables(const Value& variables, submit::Settings& settings) {
  if (variables.kind != Kind::Object)
    return fail_at("env", {.problem = "it is not an object", .fix = R"(write it like {"NAME": "value"})"});
  for (const Value& one : variables.parts) {
    if (one.key.empty() || contains(one.key, '=') || (one.kind != Kind::Text && one.kind != Kind::Switch))
      return fail_at("env",
                     {.problem = fmt::format("'{:.80}' is not a variable's name with a string", one.key)});
    settings.variables.set(one.key, one.text);
  }
  return {};
}

Result<std::vector<std::string>> words_in(const Value* list) {
  std::vector<std::string> words;
  if (list == nullptr) return words;
  for (const Value& word : list->parts) {
    if (word.kind == Kind::Text) words.push_back(word.text);
  }
  if (list->kind == Kind::List && words.size() == list->parts.size()) return words;
  return fail_at(list->key, {.problem = "it is not a list of strings",
                             .fix = R"(write it like ["sh", "-c", "echo hello"])"});
}

bool is_for_pbs(std::string_view script) {
  script = without_byte_order_mark(script);
  if (script.find("#PBS") == std::string_view::npos) return false;
  const auto slurms = slurm::read_directives(script);
  const auto own = pbs::read_directives(script, "#PBS");
  return slurms && slurms->words.empty() && (!own || !own->lines.empty());
}

// The others would contradict what the command has worked out, such as GPUs for each node, or chunks.
bool may_overrule(std::string_view command, std::string_view member) {
  if (command == "sbatch") return !contains(split("cpus mem gpus tasks nodes", ' '), member);
  return contains(
      split("name partition account class hold after begin comment retries retry_delay chdir env", ' '),
      member);
}

}  // namespace

std::vector<Field> job_fields() {
  std::vector<Field> fields{
      {"command", "Words", "A program and its arguments, which no shell reads."},
      {"script", "string",
       "In place of a command: text that starts with #!. Its #SBATCH or #PBS lines count, below these "
       "members."},
      {"sbatch", "Words", "Read the script as sbatch does, with these options."},
      {"qsub", "Words", "Read the script as qsub does, with these options."},
      {"arguments", "Words", "For the script, or more for the command."},
      {"env", "Variables", "To add to HOME, USER, LOGNAME, SHELL and a plain PATH."},
      {"login", "boolean", "Start from the environment that logging in on the node gives."}};
  for (const auto& [name, row] : option_rows()) {
    const std::string_view help = name == "chdir" ? "where it runs (default: your home)" : row.option->help;
    const bool is_list = contains(split("JOBS NAMES", ' '), row.option->value);
    fields.push_back({name,
                      row.option->value.empty() ? "boolean"
                      : is_list                 ? "[string]"
                                                : "scalar",
                      fmt::format("As `gangway submit --{}`: {}.", row.option->name, help)});
  }
  return fields;
}

JobMaker::JobMaker(const Call& call, Actor actor, const Value& defaults)
    : call_{call}, actor_{std::move(actor)}, defaults_{defaults} {
  const User& user = actor_.user;
  home_ = actor_.login.home.starts_with('/') ? actor_.login.home : "/";
  login_.set("HOME", home_);
  login_.set("USER", user.name);
  login_.set("LOGNAME", user.name);
  login_.set("SHELL", actor_.login.shell.empty() ? "/bin/sh" : actor_.login.shell);
  login_.set("PATH", os::program_directory().value_or("/usr/local/bin") + ":/usr/local/bin:/usr/bin:/bin");
}

Result<> JobMaker::add(const Value& job, wire::SubmitAll& all) {
  if (job.kind != Kind::Object) return fail(Fault::Invalid, "a job is an object");
  // What a job runs is its own or the defaults', never a mixture.
  const Value& source = job.find("script") != nullptr || job.find("command") != nullptr ? job : defaults_;
  const Value* script = source.find("script");
  const Value* command = source.find("command");
  if ((script == nullptr) == (command == nullptr))
    return fail(Fault::Invalid, "a job has either a script or a command",
                R"(add one, such as "command": ["hostname"])");
  const auto words = words_in(command);
  const auto arguments = words_in(member(job, "arguments"));
  if (!words || !arguments) return fail((words ? arguments : words).error());
  if (command != nullptr && (words->empty() || words->front().empty()))
    return fail_at("command", {.problem = "there is nothing to run"});

  Result<Draft> draft = draft_of(job, script);
  if (!draft) return fail(draft.error());
  if (auto applied = apply_members(job, *draft); !applied) return applied;
  JobSpec& spec = draft->settings.spec;
  Program& program = spec.program;
  program.arguments.insert(program.arguments.end(), words->begin(), words->end());
  program.arguments.insert(program.arguments.end(), arguments->begin(), arguments->end());
  if (spec.name.empty()) spec.name = words->empty() ? "script" : std::string{base_name(words->front())};
  const Value* login = member(job, "login");
  if (login != nullptr && login->kind != Kind::Switch)
    return fail_at("login", {.problem = "it is neither true nor false"});
  program.login_environment = program.login_environment || (login != nullptr && login->text == "true");

  const Variables& variables = draft->settings.variables;
  if (draft->command.empty()) {
    fill_in_origin(spec);
    return keep(std::move(spec), script != nullptr ? script->text : command_script_,
                program.login_environment ? variables.block() : variables.over(login_.block()), all);
  }
  return keep(std::move(spec), prepared_.call.script, variables.over(prepared_.call.environment), all);
}

void JobMaker::add_warnings(Json& answer) const {
  if (!warnings_.empty()) answer.set("warnings", warnings_);
}

const Value* JobMaker::member(const Value& job, std::string_view key) const {
  return job.find(key) != nullptr ? job.find(key) : defaults_.find(key);
}

Result<JobMaker::Draft> JobMaker::draft_of(const Value& job, const Value* script) {
  const bool names_sbatch = member(job, "sbatch") != nullptr;
  const bool names_qsub = member(job, "qsub") != nullptr;
  if ((names_sbatch && names_qsub) || (script == nullptr && (names_sbatch || names_qsub)))
    return fail(Fault::Invalid, "sbatch and qsub are for a job with a script, and only one of them");
  if (script == nullptr) return Draft{};
  if (script->kind != Kind::Text) return fail_at("script", {.problem = "it is not a string"});
  if (auto sound = submit::check_line_ends(script->text); !sound) return fail_at("script", sound.error());
  if (names_qsub || (!names_sbatch && is_for_pbs(script->text))) return draft_by("qsub", job, *script);
  if (script->text.starts_with(kByteOrderMark))
    return fail_at("script",
                   {.problem = "a byte order mark comes before its #!", .fix = "save it without one"});
  if (!script->text.starts_with("#!"))
    return fail_at("script", {.problem = "a script is text that starts with #!",
                              .fix = "make its very first line one such as #!/bin/sh"});
  if (!names_sbatch) {
    Result<submit::Settings> own = from_directives(*script);
    // These mean nothing here, and sbatch says so.
    if (own && !own->dry_run && !own->wait && !own->follow && !own->help) return Draft{std::move(*own)};
  }
  return draft_by("sbatch", job, *script);
}

Result<JobMaker::Draft> JobMaker::draft_by(std::string_view command, const Value& job, const Value& script) {
  // The controller does not see the token before the user's process has run.
  if (call_.caller.token->scope != TokenScope::Full)
    return fail(Fault::Denied, "the token is read-only", "use one that was made without --read-only");
  Result<std::vector<std::string>> options = words_in(member(job, command));
  if (!options) return fail(options.error());
  const Value* chdir = member(job, "chdir");
  if (chdir != nullptr && chdir->kind != Kind::Text)
    return fail_at("chdir", {.problem = "it is not a string"});
  DialectRequest request{std::string{command}, std::move(*options),
                         chdir != nullptr ? os::absolute_path(chdir->text, home_) : home_, script.text};
  if (request != prepared_for_) {
    Variables variables = login_;
    variables.set("GANGWAY_SOCKET", call_.client.socket_path());
    Result<DialectJob> made = prepare_as(actor_, request, variables.block());
    if (!made) return fail(made.error());
    prepared_ = std::move(*made);
    prepared_for_ = std::move(request);
    for (const std::string& warning : prepared_.warnings) {
      if (warnings_.size() < kMostWarnings && !contains(warnings_, warning)) warnings_.push_back(warning);
    }
  }
  return Draft{{.spec = prepared_.call.command.spec}, command};
}

Result<> JobMaker::apply_members(const Value& job, Draft& draft) {
  constexpr std::array<std::string_view, 9> kOwn{"script", "command", "arguments", "login", "ref",
                                                 "needs",  "dry_run", "sbatch",    "qsub"};
  for (const Value* object : {&defaults_, &job}) {
    for (const Value& one : object->parts) {
      const bool is_replaced = object != &job && one.key != "env" && job.find(one.key) != nullptr;
      if (one.kind == Kind::Null || is_replaced || contains(kOwn, one.key)) continue;
      if (!draft.command.empty() && one.key == "chdir") continue;
      if (!draft.command.empty() && option_rows().contains(one.key) &&
          !may_overrule(draft.command, one.key)) {
        return fail_at(one.key,
                       {.problem = fmt::format("{} reads this script, and does not take it", draft.command),
                        .fix = fmt::format(R"(give {0}'s own option in "{0}": [...])", draft.command)});
      }
      Result<> applied =
          one.key == "env" ? apply_variables(one, draft.settings) : apply_option(one, draft.settings);
      if (!applied) return applied;
    }
  }
  return {};
}

void JobMaker::fill_in_origin(JobSpec& spec) const {
  Program& program = spec.program;
  program.work_dir = program.work_dir.empty() ? home_ : os::absolute_path(program.work_dir, home_);
  program.submit_dir = program.work_dir;
  program.submit_host = host_;
  if (program.output.empty())
    program.output = spec.array_indices.empty() ? "gangway-%j.out" : "gangway-%A_%a.out";
}

Result<> JobMaker::keep(JobSpec&& spec, const std::string& script, const std::string& environment,
                        wire::SubmitAll& all) {
  all.texts_of_jobs.push_back({place_of(script, all), place_of(environment, all)});
  wire::ClientMessage alone{.call = wire::Submit{.command = {.spec = std::move(spec)}}};
  encoded_.clear();
  wire::encode_to(encoded_, alone);
  all.command.jobs.push_back({std::move(std::get<wire::Submit>(alone.call).command.spec)});
  if ((bytes_ += encoded_.size()) <= kMaxMessageBytes) return {};
  return fail(Fault::TooLarge,
              fmt::format("the jobs so far are past the limit of {} MiB", kMaxMessageBytes >> 20U),
              "send fewer at once");
}

Result<submit::Settings> JobMaker::from_directives(const Value& script) {
  if (const auto known = directives_.find(&script); known != directives_.end()) return known->second;
  static std::mutex getopt_turn;
  const std::scoped_lock lock{getopt_turn};
  // Its complaints would go to the controller's log.
  ::opterr = 0;
  submit::Settings settings;
  if (auto applied = submit::apply_directives("script", script.text, settings); !applied)
    return fail(applied.error());
  if (&script == defaults_.find("script")) directives_[&script] = settings;
  return settings;
}

std::uint32_t JobMaker::place_of(const std::string& text, wire::SubmitAll& all) {
  const auto [entry, is_new] = places_.try_emplace(text, static_cast<std::uint32_t>(all.texts.size()));
  if (is_new) {
    all.texts.push_back(text);
    bytes_ += text.size();
  }
  return entry->second;
}

}  // namespace gangway::api
