// Jobs as JSON. Their members are the options of `gangway submit`, and are read by the same table.

#include <fmt/core.h>
#include <pwd.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <queue>
#include <unordered_map>

#include "api/route.h"
#include "base/limits.h"
#include "base/text.h"
#include "cli/native/job_words.h"
#include "cli/native/submit_options.h"
#include "model/policy_syntax.h"
#include "os/files.h"
#include "os/host_name.h"
#include "os/paths.h"

namespace gangway::api {
namespace {

namespace submit = cli::submit;
using Kind = Value::Kind;

constexpr std::size_t kMostJobs = 20'000;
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

// Makes the jobs of one request, which share their texts.
class JobMaker {
 public:
  JobMaker(const User& user, const Value& defaults) : defaults_{defaults} {
    passwd entry{};
    passwd* found = nullptr;
    std::string buffer(std::size_t{64} << 10U, '\0');
    ::getpwuid_r(user.uid.value(), &entry, buffer.data(), buffer.size(), &found);
    home_ = found != nullptr && *entry.pw_dir == '/' ? entry.pw_dir : "/";
    login_.set("HOME", home_);
    login_.set("USER", user.name);
    login_.set("LOGNAME", user.name);
    login_.set("SHELL", found != nullptr ? entry.pw_shell : "/bin/sh");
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
    Result<submit::Settings> settings = script != nullptr ? from_directives(*script) : submit::Settings{};
    if (!settings) return fail(settings.error());
    if (auto applied = apply_members(job, *settings); !applied) return applied;

    const auto words = words_in(command);
    const auto arguments = words_in(member(job, "arguments"));
    if (!words || !arguments) return fail((words ? arguments : words).error());
    if (command != nullptr && (words->empty() || words->front().empty()))
      return fail_at("command", {.problem = "there is nothing to run"});
    JobSpec& spec = settings->spec;
    Program& program = spec.program;
    program.arguments = *words;
    program.arguments.insert(program.arguments.end(), arguments->begin(), arguments->end());
    if (spec.name.empty())
      spec.name = words->empty() ? "script" : words->front().substr(words->front().rfind('/') + 1);
    program.work_dir = program.work_dir.empty() ? home_ : os::absolute_path(program.work_dir, home_);
    program.submit_dir = program.work_dir;
    program.submit_host = host_;
    if (program.output.empty())
      program.output = spec.array_indices.empty() ? "gangway-%j.out" : "gangway-%A_%a.out";
    const Value* login = member(job, "login");
    if (login != nullptr && login->kind != Kind::Switch)
      return fail_at("login", {.problem = "it is neither true nor false"});
    program.login_environment = login != nullptr && login->text == "true";

    const std::string environment =
        program.login_environment ? settings->variables.block() : settings->variables.over(login_.block());
    all.texts_of_jobs.push_back(
        {place_of(script != nullptr ? script->text : command_script_, all), place_of(environment, all)});
    all.command.jobs.push_back({std::move(spec)});
    // Defaults multiply, and the controller would refuse the call anyway.
    for (const std::string& word : all.command.jobs.back().spec.program.arguments) bytes_ += word.size();
    if (bytes_ <= kMaxMessageBytes) return {};
    return fail(Fault::TooLarge,
                fmt::format("the jobs so far are past the limit of {} MiB", kMaxMessageBytes >> 20U),
                "send fewer at once");
  }

 private:
  [[nodiscard]] const Value* member(const Value& job, std::string_view key) const {
    return job.find(key) != nullptr ? job.find(key) : defaults_.find(key);
  }

  Result<> apply_members(const Value& job, submit::Settings& settings) {
    constexpr std::array<std::string_view, 7> kOwn{"script", "command", "arguments", "login",
                                                   "ref",    "needs",   "dry_run"};
    for (const Value* object : {&defaults_, &job}) {
      for (const Value& one : object->parts) {
        const bool is_replaced = object != &job && one.key != "env" && job.find(one.key) != nullptr;
        if (one.kind == Kind::Null || is_replaced || contains(kOwn, one.key)) continue;
        bytes_ += one.text.size();
        if (auto applied = one.key == "env" ? apply_variables(one, settings) : apply_option(one, settings);
            !applied)
          return applied;
      }
    }
    return {};
  }

  Result<submit::Settings> from_directives(const Value& script) {
    if (const auto known = directives_.find(&script); known != directives_.end()) return known->second;
    if (script.kind != Kind::Text || !script.text.starts_with("#!"))
      return fail_at("script", {.problem = "a script is text that starts with #!",
                                .fix = "make its very first line one such as #!/bin/sh"});
    if (auto sound = submit::check_line_ends(script.text); !sound) return fail_at("script", sound.error());
    static std::mutex getopt_turn;
    const std::scoped_lock lock{getopt_turn};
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

  const Value& defaults_;
  std::string home_;
  std::string host_ = os::host_name();
  std::string command_script_{submit::kCommandScript};
  Variables login_;
  std::map<const Value*, submit::Settings> directives_;
  std::unordered_map<std::string, std::uint32_t> places_;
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
  if (auto added = JobMaker{call.caller.user, no_defaults}.add(call.body, all); !added)
    return fail(added.error());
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
    return Json::object({{"id", std::to_string(number(made))}});
  });
}

Result<wire::SubmitAll> batch_of(const Call& call, const std::vector<Value>& jobs, Graph graph,
                                 const std::vector<std::size_t>& order) {
  const Value no_defaults{Kind::Object};
  const Value& defaults = call.body.find("defaults") != nullptr ? *call.body.find("defaults") : no_defaults;
  if (defaults.kind != Kind::Object || defaults.find("ref") != nullptr || defaults.find("needs") != nullptr ||
      defaults.find("dry_run") != nullptr)
    return fail_at("defaults",
                   {.problem = "it is an object with a job's members, but for ref, needs and dry_run"});
  JobMaker maker{call.caller.user, defaults};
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
  Result<wire::SubmitAll> all = batch_of(call, jobs, std::move(*graph), *order);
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
  return Json::object({{"jobs", made}});
}

}  // namespace

std::vector<Field> job_fields() {
  std::vector<Field> fields{
      {"command", "Words", "A program and its arguments, which no shell reads."},
      {"script", "string",
       "In place of a command: text that starts with #!. Its #SBATCH lines count, below these members."},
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
