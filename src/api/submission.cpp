// Jobs as JSON. Their members are the options of `gangway submit`, and are read by the same table.

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <queue>
#include <unordered_map>

#include "api/dialect_job.h"
#include "api/route.h"
#include "base/limits.h"
#include "base/text.h"
#include "base/utf8.h"
#include "cli/native/job_words.h"
#include "cli/native/submit_options.h"
#include "dialect/pbs/syntax.h"
#include "model/policy_syntax.h"
#include "os/files.h"
#include "os/host_name.h"
#include "os/paths.h"

namespace gangway::api {
namespace {

namespace submit = cli::submit;
using Kind = Value::Kind;

constexpr std::size_t kMostJobs = 20'000;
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
    *value = fmt::format("uts{}", std::chrono::floor<std::chrono::seconds>(*time).time_since_epoch().count());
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
  if (script.starts_with(kByteOrderMark)) script.remove_prefix(kByteOrderMark.size());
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

// Makes the jobs of one request, which share their texts.
class JobMaker {
 public:
  JobMaker(const Call& call, Actor actor, const Value& defaults)
      : call_{call}, actor_{std::move(actor)}, defaults_{defaults} {
    const User& user = actor_.user;
    home_ = actor_.login.home.starts_with('/') ? actor_.login.home : "/";
    login_.set("HOME", home_);
    login_.set("USER", user.name);
    login_.set("LOGNAME", user.name);
    login_.set("SHELL", actor_.login.shell.empty() ? "/bin/sh" : actor_.login.shell);
    login_.set("PATH", os::program_directory().value_or("/usr/local/bin") + ":/usr/local/bin:/usr/bin:/bin");
  }

  Result<> add(const Value& job, wire::SubmitAll& all) {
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
    if (spec.name.empty())
      spec.name = words->empty() ? "script" : words->front().substr(words->front().rfind('/') + 1);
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

  // To an answer, if there are any.
  void add_warnings(Json& answer) const {
    if (!warnings_.empty()) answer.set("warnings", warnings_);
  }

 private:
  // A job before its members are applied.
  struct Draft {
    submit::Settings settings;
    // "sbatch" or "qsub" if that has read the script, and then `prepared_` has the job's texts.
    std::string_view command;
  };

  [[nodiscard]] const Value* member(const Value& job, std::string_view key) const {
    return job.find(key) != nullptr ? job.find(key) : defaults_.find(key);
  }

  Result<Draft> draft_of(const Value& job, const Value* script) {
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

  Result<Draft> draft_by(std::string_view command, const Value& job, const Value& script) {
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

  Result<> apply_members(const Value& job, Draft& draft) {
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

  void fill_in_origin(JobSpec& spec) const {
    Program& program = spec.program;
    program.work_dir = program.work_dir.empty() ? home_ : os::absolute_path(program.work_dir, home_);
    program.submit_dir = program.work_dir;
    program.submit_host = host_;
    if (program.output.empty())
      program.output = spec.array_indices.empty() ? "gangway-%j.out" : "gangway-%A_%a.out";
  }

  // Defaults multiply, so each job is weighed before the next is made.
  Result<> keep(JobSpec&& spec, const std::string& script, const std::string& environment,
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

  Result<submit::Settings> from_directives(const Value& script) {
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

  std::uint32_t place_of(const std::string& text, wire::SubmitAll& all) {
    const auto [entry, is_new] = places_.try_emplace(text, static_cast<std::uint32_t>(all.texts.size()));
    if (is_new) {
      all.texts.push_back(text);
      bytes_ += text.size();
    }
    return entry->second;
  }

  const Call& call_;
  Actor actor_;
  const Value& defaults_;
  std::string home_;
  std::string host_ = os::host_name();
  std::string command_script_{submit::kCommandScript};
  Variables login_;
  std::map<const Value*, submit::Settings> directives_;
  std::unordered_map<std::string, std::uint32_t> places_;
  // The latest, which the next job of a batch often shares.
  DialectRequest prepared_for_;
  DialectJob prepared_;
  std::vector<std::string> warnings_;
  std::string encoded_;
  std::size_t bytes_ = 0;
};

// For each job, terms whose targets are places in the request.
using Graph = std::vector<std::vector<Dependency>>;
using Refs = std::unordered_map<std::string_view, std::size_t>;

Result<Dependency> need_in(const Value& need, const Refs& refs) {
  constexpr std::array kKinds{DependencyKind::Succeeded, DependencyKind::Failed, DependencyKind::Ended,
                              DependencyKind::Started, DependencyKind::SameIndexSucceeded};
  const Value* ref = need.kind == Kind::Object ? need.find("ref") : &need;
  for (const Value& part : need.parts) {
    if (part.key != "ref" && part.key != "when") return unknown_field(part.key, {{"ref"}, {"when"}});
  }
  const Value* when = need.find("when");
  const auto kind = parse_choice(when != nullptr ? when->text : "completed", "a condition",
                                 {"completed", "failed", "ended", "started", "same_index_completed"});
  if (!kind) return fail(kind.error());
  const auto found = ref != nullptr ? refs.find(ref->text) : refs.end();
  if (found == refs.end()) {
    return fail(Fault::BadDependency,
                fmt::format("no job here has the ref '{:.80}'", ref != nullptr ? ref->text : ""),
                R"(for a job that was submitted earlier, use "after")");
  }
  return Dependency{.kind = kKinds.at(*kind), .target = JobId{found->second}};
}

std::string place_of_job(std::size_t place) { return fmt::format("jobs[{}]", place); }

Result<Graph> graph_of(const std::vector<Value>& jobs) {
  Refs refs;
  for (std::size_t place = 0; place < jobs.size(); ++place) {
    const Value* ref = jobs[place].find("ref");
    if (ref != nullptr &&
        (ref->kind != Kind::Text || ref->text.empty() || !refs.emplace(ref->text, place).second))
      return fail_at(
          place_of_job(place),
          {.place = "ref", .problem = fmt::format("'{:.80}' is empty, or another job's too", ref->text)});
  }
  Graph graph(jobs.size());
  for (std::size_t place = 0; place < jobs.size(); ++place) {
    const Value* needs = jobs[place].find("needs");
    if (needs == nullptr) continue;
    if (needs->kind != Kind::List)
      return fail_at(place_of_job(place), {.place = "needs", .problem = "it is not a list"});
    for (const Value& need : needs->parts) {
      const Result<Dependency> term = need_in(need, refs);
      if (!term) return fail_at(place_of_job(place) + ": needs", term.error());
      graph[place].push_back(*term);
    }
  }
  return graph;
}

// Each after those that it needs, and otherwise as given.
Result<std::vector<std::size_t>> order_of(const Graph& graph) {
  std::vector<std::size_t> unmet(graph.size());
  std::vector<std::vector<std::size_t>> dependents(graph.size());
  std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> ready;
  for (std::size_t place = 0; place < graph.size(); ++place) {
    unmet[place] = graph[place].size();
    for (const Dependency& term : graph[place]) dependents[number(term.target)].push_back(place);
    if (unmet[place] == 0) ready.push(place);
  }
  std::vector<std::size_t> order;
  while (!ready.empty()) {
    order.push_back(ready.top());
    ready.pop();
    for (const std::size_t dependent : dependents[order.back()]) {
      if (--unmet[dependent] == 0) ready.push(dependent);
    }
  }
  if (order.size() == graph.size()) return order;
  // Unmet needs lead into a circle, so the first job that they reach twice is on one.
  std::size_t place = std::ranges::max_element(unmet) - unmet.begin();
  for (std::vector<bool> seen(graph.size()); !seen[place];) {
    seen[place] = true;
    place = number(std::ranges::find_if(graph[place], [&](const Dependency& term) {
                     return unmet[number(term.target)] > 0;
                   })->target);
  }
  return fail(Error{Fault::CircularDependency, place_of_job(place),
                    "through its needs it would wait for itself", "drop one need of the circle"});
}

Result<JobId> send_all(Call& call, wire::SubmitAll all) {
  all.fingerprint = call.fingerprint;
  const Result<wire::AdmittedAll> admitted = call.client.call(std::move(all));
  if (!admitted) return fail(admitted.error());
  if (admitted->fingerprint == call.fingerprint) return admitted->first;
  call.status = 422;
  return fail(Fault::InUse, "this Idempotency-Key was used for a request with another body",
              "make a new key for each new request");
}

Result<Json> submit_one(Call& call) {
  const Value no_defaults;
  wire::SubmitAll all;
  Result<Actor> actor = actor_for(call.client, call.caller.user);
  if (!actor) return fail(actor.error());
  JobMaker maker{call, std::move(*actor), no_defaults};
  if (auto added = maker.add(call.body, all); !added) return fail(added.error());
  if (call.is_on("dry_run")) {
    const auto [script, environment] = all.texts_of_jobs.front();
    call.client.set_key_stem({});
    return call.client
        .call(wire::Submit{
            {std::move(all.command.jobs.front().spec), true}, all.texts[script], all.texts[environment]})
        .map([&](const Admitted& admitted) {
          call.status = 200;
          return Json::object({{"expected_start_at", cli::time_json(admitted.expected_start)},
                               {"partition", cli::text_or_null(admitted.partition)},
                               {"nodes", node_names(admitted.slots)}});
        });
  }
  Result<JobId> id = send_all(call, std::move(all));
  if (!id && id.error().place == "0") id.error().place.clear();
  return id.map([&](JobId made) {
    call.connection.add_header("Location", fmt::format("{}/jobs/{}", kApiRoot, number(made)));
    Json answer = Json::object({{"id", std::to_string(number(made))}});
    maker.add_warnings(answer);
    return answer;
  });
}

Result<wire::SubmitAll> batch_of(JobMaker& maker, const std::vector<Value>& jobs, Graph graph,
                                 const std::vector<std::size_t>& order) {
  wire::SubmitAll all;
  all.command.jobs.reserve(jobs.size());
  std::vector<std::size_t> turns(jobs.size());
  for (const std::size_t place : order) {
    turns[place] = all.command.jobs.size();
    if (jobs[place].find("dry_run") != nullptr)
      return fail_at(place_of_job(place), {.problem = "a batch has no dry_run"});
    if (auto added = maker.add(jobs[place], all); !added) return fail_at(place_of_job(place), added.error());
    if (graph[place].empty()) continue;
    SubmitJobs::Entry& entry = all.command.jobs.back();
    if (entry.spec.dependencies.any_is_enough)
      return fail_at(place_of_job(place),
                     {.problem = "it has both needs, and a dependency of which any part is enough"});
    // It would otherwise wait for ever, and so would whatever needs it.
    entry.spec.rules.cancel_if_dependency_fails = true;
    entry.on_earlier = std::move(graph[place]);
    for (Dependency& term : entry.on_earlier) term.target = JobId{turns[number(term.target)]};
  }
  return all;
}

Result<Json> submit_batch(Call& call) {
  const Value* list = call.body.find("jobs");
  if (list == nullptr || list->kind != Kind::List || list->parts.empty())
    return fail_at("jobs", {.problem = "it is not a list of jobs"});
  const std::vector<Value>& jobs = list->parts;
  if (jobs.size() > kMostJobs)
    return fail(Fault::TooLarge,
                fmt::format("the batch has {} jobs, and the most is {}", jobs.size(), kMostJobs),
                "send several");
  Result<Graph> graph = graph_of(jobs);
  const Result<std::vector<std::size_t>> order = graph.and_then(order_of);
  if (!order) return fail(order.error());
  const Value no_defaults{Kind::Object};
  const Value& defaults = call.body.find("defaults") != nullptr ? *call.body.find("defaults") : no_defaults;
  if (defaults.kind != Kind::Object || defaults.find("ref") != nullptr || defaults.find("needs") != nullptr ||
      defaults.find("dry_run") != nullptr)
    return fail_at("defaults",
                   {.problem = "it is an object with a job's members, but for ref, needs and dry_run"});
  Result<Actor> actor = actor_for(call.client, call.caller.user);
  if (!actor) return fail(actor.error());
  JobMaker maker{call, std::move(*actor), defaults};
  Result<wire::SubmitAll> all = batch_of(maker, jobs, std::move(*graph), *order);
  if (!all) return fail(all.error());
  Result<JobId> first = send_all(call, std::move(*all));
  if (!first) {
    if (const auto turn = parse_number<std::size_t>(first.error().place))
      first.error().place = place_of_job(order->at(*turn));
    return fail(first.error());
  }
  std::vector<Json> made(jobs.size());
  for (std::size_t turn = 0; turn < jobs.size(); ++turn) {
    const Value* ref = jobs[(*order)[turn]].find("ref");
    made[(*order)[turn]] = Json::object(
        {{"id", std::to_string(number(*first) + turn)}, {"ref", ref != nullptr ? Json{ref->text} : Json{}}});
  }
  Json answer = Json::object({{"jobs", made}});
  maker.add_warnings(answer);
  return answer;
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

std::vector<Route> submission_routes() {
  std::vector<Field> one = job_fields();
  one.push_back(
      {"dry_run", "boolean", "Submit nothing: check it, and answer 200 with when and where it would start."});
  return {
      {"POST", "/jobs", "submitJob", "Submit a job or an array", submit_one, "Submitted", {}, one, 201, true},
      {"POST",
       "/batches",
       "submitBatch",
       "Submit up to 20,000 jobs, which may need one another: all of them, or none",
       submit_batch,
       "SubmittedBatch",
       {},
       {{"jobs", "[BatchJob]", "In any order."},
        {"defaults", "BatchJob", "For each job that does not have the member."}},
       201,
       true}};
}

}  // namespace gangway::api
