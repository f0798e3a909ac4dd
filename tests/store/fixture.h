#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "store/history.h"
#include "store/location.h"
#include "store/postgres/connection.h"
#include "store/postgres/postgres_store.h"
#include "store/scratch.h"
#include "store/sqlite/database.h"

namespace gangway::store {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

inline Instant at(int seconds) { return Instant{std::chrono::seconds{seconds}}; }

inline Job waiting(std::uint64_t id, int submitted = 100, const std::string& user = "ada") {
  return {.id = JobId{id},
          .name = "job",
          .user = User{.name = user, .uid = user == "ada" ? 1000U : 1001U},
          .program = Program{.work_dir = "/home"},
          .submitted = at(submitted)};
}

inline Job running(Job job) {
  job.state = State::Running;
  job.run = Attempt{.start = job.submitted};
  return job;
}

inline Job ended(Job job, State state = State::Completed, int end = 200, std::uint32_t code = 0) {
  job = running(std::move(job));
  job.state = state;
  job.outcome = Outcome{.state = state, .end = at(end), .exit = {.code = code}};
  return job;
}

inline Job task_of(std::uint64_t array, IndexSet::Index index, std::uint64_t id) {
  Job job = waiting(id);
  job.array = ArrayPart{.array = JobId{array}, .indices = {index}, .is_task = true};
  return job;
}

inline Job range_of(std::uint64_t array, IndexSet indices) {
  Job job = waiting(array);
  job.array = ArrayPart{.array = JobId{array}, .indices = std::move(indices)};
  return job;
}

inline Job next_attempt(const Job& job) {
  Job next = waiting(number(job.id));
  next.attempt = job.attempt + 1;
  return next;
}

inline Step step_of(std::uint64_t job, StepId step, State state) {
  return {.key = {JobId{job}, 0, step}, .state = state};
}

inline std::vector<std::string> labels(const std::vector<Job>& jobs) {
  std::vector<std::string> found;
  found.reserve(jobs.size());
  for (const Job& job : jobs) {
    found.push_back(job_label(job) + (job.attempt > 0 ? "#" + std::to_string(job.attempt) : ""));
  }
  return found;
}

// One for the process, from its first use.
class TestServer {
 public:
  static TestServer& get() {
    static TestServer server;
    return server;
  }
  ~TestServer() { std::ignore = control("stop", "immediate"); }

  // Of a database that has nothing in it.
  std::string new_url() {
    const std::string name = "test" + std::to_string(++databases_);
    postgres::Connection{url_of("postgres")}.run_script("CREATE DATABASE " + name);
    return url_of(name);
  }
  void stop() { EXPECT_TRUE(control("stop", "fast")); }
  void start() {
    if (!control("start", "fsync=off")) throw std::runtime_error{"PostgreSQL did not start"};
  }

 private:
  TestServer() {
    std::filesystem::permissions(scratch_.path(), std::filesystem::perms::others_exec,
                                 std::filesystem::perm_options::add);
    start();
  }
  [[nodiscard]] bool control(const std::string& verb, const std::string& more) const {
    const std::string line = "'" POSTGRES_SERVER "' " + verb + " '" + folder_ + "' " + more + " >/dev/null";
    return std::system(line.c_str()) == 0;  // NOLINT(bugprone-command-processor)
  }
  [[nodiscard]] std::string url_of(const std::string& name) const {
    return "postgresql://gangway@/" + name + "?host=" + folder_;
  }

  Scratch scratch_;
  std::string folder_ = scratch_.path() + "/server";
  int databases_ = 0;
};

// The parameter is "sqlite" or "postgres".
class StoreFixture : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "postgres") {
      location.url = TestServer::get().new_url();
      must(postgres::create_store(location.url));
    }
    reopen();
  }

  void close() {
    reader.reset();
    store.reset();
  }
  void reopen() {
    close();
    store = must(open_store(location));
    reader = must(store->open_reader());
  }
  void commit(Changes changes) { must(store->commit({.changes = {std::move(changes)}})); }
  Snapshot restart(int ended_since = 0) {
    reopen();
    return must(store->load(at(ended_since)));
  }
  void tamper(const std::string& sql) {
    if (location.is_shared()) return postgres::Connection{location.url}.run_script(sql);
    sqlite::Database database{path, sqlite::Database::Access::Write};
    database.tidy_on_close();
    database.run_script(sql);
  }
  std::int64_t integer(const char* sql) {
    if (location.is_shared()) return postgres::Connection{location.url}.integer(sql);
    return sqlite::Database{path, sqlite::Database::Access::Read}.integer(sql);
  }
  std::string refusal() {
    close();
    const auto opened = open_store(location);
    return opened ? "it opened" : opened.error().text();
  }

  // Two ids at a time, so that each query has to go on from where it was.
  std::vector<std::string> history(wire::ListHistory query) {
    std::vector<Job> jobs;
    for (HistoryCursor cursor{std::move(query), 2}; !cursor.at_end();) {
      must(cursor.advance(*reader,
                          [&](Job job, const std::vector<Step>&) { jobs.push_back(std::move(job)); }));
    }
    return labels(jobs);
  }

  Scratch scratch;
  std::string path = scratch.path() + "/store.db";
  Location location{.path = path};
  std::unique_ptr<Store> store;
  std::unique_ptr<Reader> reader;
};

inline std::string kind_name(const testing::TestParamInfo<std::string>& info) { return info.param; }

}  // namespace gangway::store
