#include "store/sql/state.h"

#include <algorithm>
#include <array>

#include "store/outcomes.h"
#include "store/sql/reader.h"

namespace gangway::store::sql {
namespace {

// Running jobs whose ids are as close as this have their steps read by one query.
constexpr std::uint64_t kWidestGap = 32;

template <class Part>
void share_if_equal(Shared<Part>& part, const Shared<Part>& other) {
  if (part.is_set() && other.is_set() && *part == *other) part = other;
}

// Neighbours are mostly alike, and a million jobs with parts of their own would take gigabytes.
void share_parts(Job& job, const Job& neighbour) {
  share_if_equal(job.user, neighbour.user);
  share_if_equal(job.request, neighbour.request);
  share_if_equal(job.terms, neighbour.terms);
  share_if_equal(job.program, neighbour.program);
  share_if_equal(job.rules, neighbour.rules);
}

std::vector<Step> unfinished_steps(Session& session, const std::vector<Job>& jobs) {
  std::vector<std::pair<JobId, std::uint32_t>> attempts;
  for (const Job& job : jobs) {
    if (holds_resources(job.state)) attempts.emplace_back(job.id, job.attempt);
  }
  std::vector<Step> steps;
  for (auto first = attempts.begin(); first != attempts.end();) {
    auto last = first;
    while (last + 1 != attempts.end() && number(last[1].first) - number(last->first) <= kWidestGap) ++last;
    for (Step& step : session.records<Step>("SELECT record FROM steps WHERE job BETWEEN ?1 AND ?2 AND "
                                            "has_ended = 0 ORDER BY job, attempt, step",
                                            {first->first, last->first})) {
      if (std::binary_search(first, last + 1, std::pair{step.key.job, step.key.attempt}))
        steps.push_back(std::move(step));
    }
    first = last + 1;
  }
  return steps;
}

}  // namespace

std::int64_t counter(Session& session, std::string_view name) {
  return session.integer("SELECT value FROM counters WHERE name = ?1", {name});
}

void set_counter(Session& session, std::string_view name, Value value) {
  session.run("INSERT INTO counters VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET value = ?2",
              {name, value});
}

JobId next_job(Session& session) {
  // In this order, since pruning raises the counter before it deletes the highest id.
  const std::int64_t highest = session.integer("SELECT max(id) FROM jobs");
  return JobId{static_cast<std::uint64_t>(std::max(highest + 1, counter(session, "next_job")))};
}

void set_restoration(Session& session, const Restoration& restoration) {
  set_counter(session, "restored_at", restoration.at);
  set_counter(session, "first_skipped", restoration.first_skipped);
  set_counter(session, "first_new", restoration.first_new);
  set_counter(session, "next_job", restoration.first_new);
}

std::optional<std::string> shared_file(Session& session, std::string_view name) {
  const auto rows = session.query("SELECT content FROM shared_files WHERE name = ?1", {name});
  return rows->next() ? std::optional{rows->get<std::string>(0)} : std::nullopt;
}

void set_shared_file(Session& session, std::string_view name, std::string_view content) {
  session.run("INSERT INTO shared_files VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET content = ?2",
              {name, Blob{content}});
}

void each_job_since(Session& session, Instant since, const std::function<void(Job)>& visit) {
  constexpr const char* kJobs = R"(
      SELECT record FROM jobs
        WHERE id IN (SELECT id FROM jobs INDEXED BY jobs_by_user
                       WHERE "user" IN (SELECT "user" FROM submitters) AND ended >= ?1)
        ORDER BY id)";
  for (const auto rows = session.query(kJobs, {since}); rows->next();) visit(rows->decoded<Job>(0));
}

Snapshot load_snapshot(const std::shared_ptr<Session>& session, Instant ended_since) {
  Session& from = *session;
  Snapshot loaded{
      .nodes = from.records<Node>("SELECT record FROM nodes ORDER BY name"),
      .next_job = next_job(from),
      .usage = from.records<UsageRecord>(R"(SELECT record FROM usage ORDER BY account, "user")"),
      .histories = from.records<RunHistory>(R"(SELECT record FROM run_histories ORDER BY "user")"),
      .enrolments = from.records<Enrolment>("SELECT record FROM enrolments ORDER BY id"),
      .restoration = {Instant{Duration{counter(from, "restored_at")}},
                      static_cast<JobId>(counter(from, "first_skipped")),
                      static_cast<JobId>(counter(from, "first_new"))}};
  loaded.tokens = from.records<Token>("SELECT record FROM tokens ORDER BY id");
  for (Additions& only : from.records<Additions>("SELECT record FROM additions"))
    loaded.additions = std::move(only);
  each_job_since(from, ended_since, [&](Job job) {
    if (!loaded.jobs.empty()) share_parts(job, loaded.jobs.back());
    loaded.jobs.push_back(std::move(job));
  });
  loaded.steps = unfinished_steps(from, loaded.jobs);
  loaded.fates = or_throw(fates_of(*reader_on(session), fates_needed(loaded.jobs)));
  return loaded;
}

template <class Record>
Blob Writer::encoded(const Record& record) {
  buffer_.clear();
  wire::encode_to(buffer_, record);
  return {buffer_};
}

void Writer::write(const Batch& batch) {
  // `used` tells a pruning that is under way to leave the text.
  constexpr const char* kKeepText = R"(
      INSERT INTO texts VALUES (?1, ?2, (SELECT value FROM counters WHERE name = 'prunings'))
        ON CONFLICT (digest) DO UPDATE SET used = excluded.used WHERE texts.used < excluded.used)";

  JobId next = next_job_;
  std::set<Submitter> newcomers;
  session_.in_transaction([&] {
    JobId counted{};
    for (const Changes& changes : batch.changes) {
      write(changes);
      counted = std::max(counted, changes.next_job);
      for (const Job& job : changes.jobs) {
        next = std::max(next, JobId{number(job.id) + 1});
        Submitter submitter{job.user->name, job.user->uid ? std::int64_t{*job.user->uid} : -1};
        if (!submitters_.contains(submitter)) newcomers.insert(std::move(submitter));
      }
    }
    if (counted > next) {
      next = counted;
      set_counter(session_, "next_job", next);
    }
    for (const auto& [user, uid] : newcomers)
      session_.run("INSERT INTO submitters VALUES (?1, ?2) ON CONFLICT DO NOTHING", {user, uid});
    std::set<std::string_view> digests;
    for (const Text& text : batch.texts) {
      if (!text.digest.empty() && digests.insert(text.digest).second)
        session_.run(kKeepText, {text.digest, Blob{*text.body}});
    }
    for (const CallRecord& call : batch.calls) {
      session_.run("INSERT INTO calls VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO NOTHING",
                   {Blob{call.key}, call.uid, call.at, call.user, call.action, Blob{call.answer}});
    }
  });
  next_job_ = next;
  submitters_.merge(newcomers);
}

void Writer::write(const Changes& changes) {
  for (const Job& job : changes.jobs) write(job);
  for (const Step& step : changes.steps) {
    const std::int64_t place = step.key.step == kBatchStep ? -1 : std::int64_t{number(step.key.step)};
    session_.run(R"(INSERT INTO steps VALUES (?1, ?2, ?3, ?4, ?5)
                      ON CONFLICT (job, attempt, step) DO UPDATE SET has_ended = ?4, record = ?5)",
                 {step.key.job, step.key.attempt, place, has_ended(step.state), encoded(step)});
  }
  // Removals first: a node that was removed and has joined again is in both lists.
  for (const std::string& name : changes.removed_nodes)
    session_.run("DELETE FROM nodes WHERE name = ?1", {name});
  for (const Node& node : changes.nodes) {
    session_.run("INSERT INTO nodes VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET record = ?2",
                 {node.spec.name, encoded(node)});
  }
  for (const UsageRecord& usage : changes.usage) {
    session_.run(
        R"(INSERT INTO usage VALUES (?1, ?2, ?3) ON CONFLICT (account, "user") DO UPDATE SET record = ?3)",
        {usage.account, usage.user, encoded(usage)});
  }
  for (const RunHistory& history : changes.histories) {
    session_.run(
        R"(INSERT INTO run_histories VALUES (?1, ?2) ON CONFLICT ("user") DO UPDATE SET record = ?2)",
        {history.user, encoded(history)});
  }
  for (const Enrolment& host : changes.enrolments) {
    session_.run("INSERT INTO enrolments VALUES (?1, ?2) ON CONFLICT (id) DO UPDATE SET record = ?2",
                 {host.id, encoded(host)});
  }
  for (const Token& token : changes.tokens)
    session_.run("INSERT INTO tokens VALUES (?1, ?2) ON CONFLICT DO NOTHING", {token.id, encoded(token)});
  for (const std::string& id : changes.removed_tokens) session_.run("DELETE FROM tokens WHERE id = ?1", {id});
  if (changes.additions) {
    session_.run("INSERT INTO additions VALUES (1, ?1) ON CONFLICT (id) DO UPDATE SET record = ?1",
                 {encoded(*changes.additions)});
  }
}

void Writer::write(const Job& job) {
  constexpr const char* kSetAsideOlderAttempt = R"(
      INSERT INTO earlier_attempts SELECT id, attempt, record FROM jobs WHERE id = ?1 AND attempt < ?2
        ON CONFLICT (id, attempt) DO UPDATE SET record = excluded.record)";
  constexpr const char* kWriteUnlessOlder = R"(
      INSERT INTO jobs VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12)
        ON CONFLICT (id) DO UPDATE
        SET attempt = ?2, task = ?4, started = ?8, ended = ?9, state = ?10, exit_code = ?11, record = ?12
        WHERE jobs.attempt <= ?2)";
  constexpr const char* kWriteAsEarlier = R"(
      INSERT INTO earlier_attempts SELECT ?1, ?2, ?12 WHERE true
        ON CONFLICT (id, attempt) DO UPDATE SET record = ?12)";

  if (job.attempt > 0) session_.run(kSetAsideOlderAttempt, {job.id, job.attempt});
  const Summary summary = summary_of(job);
  const std::array<Value, 12> row{
      job.id,        job.attempt,       job.array.is_set() ? Value{job.array->array} : Value{},
      summary.task,  job.user->name,    job.user->uid,
      job.submitted, summary.started,   has_ended(job.state) ? job.outcome->end : kNever,
      job.state,     summary.exit_code, encoded(job)};
  session_.run_or_else(kWriteUnlessOlder, kWriteAsEarlier, row);
}

}  // namespace gangway::store::sql
