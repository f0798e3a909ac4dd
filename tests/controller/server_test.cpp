// The whole controller over its real sockets and store, with commits and an agent that the test steers.

#include "controller/server.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <thread>

#include "base/limits.h"
#include "client/client.h"
#include "os/files.h"
#include "os/unix_socket.h"
#include "store/scratch.h"
#include "store/sqlite/sqlite_store.h"
#include "wire/agent_messages.h"
#include "wire/frame.h"

namespace gangway::controller {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr Duration kPatience = 20s;

bool eventually(const std::function<bool()>& condition) {
  for (Duration waited{}; waited < kPatience; waited += 2ms) {
    if (condition()) return true;
    std::this_thread::sleep_for(2ms);
  }
  return false;
}

class SteeredStore final : public store::Store {
 public:
  explicit SteeredStore(const std::string& path) : real_{must(store::sqlite::open_store(path))} {}

  Result<Snapshot> load(Instant ended_since) override { return real_->load(ended_since); }
  Result<> check_room() override { return real_->check_room(); }
  Result<std::unique_ptr<store::Reader>> open_reader() override { return real_->open_reader(); }
  Result<> commit(const store::Batch& batch) override {
    ++commits;
    eventually([this] { return !stalls; });
    must(real_->commit(batch));
    if (fails_after_landing) return fail(Fault::System, "the sync failed");
    return {};
  }

  std::atomic<int> commits = 0;
  std::atomic<bool> stalls = false;
  std::atomic<bool> fails_after_landing = false;

 private:
  std::unique_ptr<store::Store> real_;
};

class Socket {
 public:
  explicit Socket(const std::string& path) : socket_{must(os::connect_unix(path))} {}

  void send(std::string_view bytes) { EXPECT_TRUE(os::write_all(socket_.get(), bytes)); }
  bool is_quiet(Duration time = {}) {
    pollfd watched{.fd = socket_.get(), .events = POLLIN};
    return input_.pending() == 0 && ::poll(&watched, 1, static_cast<int>(time.count())) == 0;
  }
  // Empty once the controller has hung up.
  std::optional<std::string> receive() {
    std::array<char, 4096> block{};
    while (true) {
      if (const auto frame = must(input_.next())) return std::string{*frame};
      if (is_quiet(kPatience)) throw std::runtime_error{"nothing came"};
      const ssize_t count = ::read(socket_.get(), block.data(), block.size());
      if (count <= 0) return std::nullopt;
      input_.append({block.data(), static_cast<std::size_t>(count)});
    }
  }

 private:
  os::Descriptor socket_;
  wire::FrameReader input_;
};

class Agent : public Socket {
 public:
  Agent(const os::ClusterDirectory& directory, wire::Greeting greeting) : Socket{directory.agent_socket()} {
    greeting.report.spec = {.name = "n1",
                            .capacity = {.cpus = Quantity::of(4), .memory = 1_GiB},
                            .checks_health = greeting.report.spec.checks_health};
    say(std::move(greeting));
  }

  void say(const wire::FromAgent& message) { send(wire::frame(message)); }
  template <class Message>
  Message expect() {
    return std::get<Message>(must(wire::decode<wire::ToAgent>(receive().value())));
  }
  template <class Order>
  Order expect_order() {
    return std::get<Order>(expect<wire::Order>().order);
  }
};

wire::Submit job(std::string script = "#!/bin/sh\n", JobKind kind = JobKind::Batch) {
  return {.command = {.spec = {.kind = kind,
                               .name = "test",
                               .request = {.groups = {Group{}}},
                               .program = {.work_dir = "/"}}},
          .script = std::move(script),
          .environment = {"A=1\0", 4}};
}

wire::Submit held(wire::Submit call = job()) {
  call.command.spec.held = true;
  return call;
}

class ServerTest : public testing::Test {
 protected:
  void SetUp() override {
    must(os::make_directories(directory.state(), 0700));
    must(os::make_directories(directory.run(), 0700));
    restart();
    join();
  }
  void TearDown() override { crash(); }

  // What has not been committed is dropped.
  void crash() {
    if (!loop) return;
    loop->post([this] { loop->stop(); });
    thread.join();
    store->stalls = false;
    server.reset();
    loop.reset();
  }
  void restart(Policy policy = {}, Duration sweep_interval = 10s) {
    crash();
    store.emplace(directory.store());
    loop.emplace();
    server = must(Server::start(*loop, directory, *store, std::move(policy),
                                {.descriptors = 256, .sweep_interval = sweep_interval}));
    thread = std::thread{[this] { loop->run(); }};
  }
  void join(NodeReport report = {.spool_id = "spool"}) {
    agent.emplace(directory, wire::Greeting{.report = std::move(report)});
    agent->expect<wire::Welcome>();
  }

  [[nodiscard]] Client connect() const { return Client{directory.command_socket()}; }
  JobId submit(wire::Submit call) { return must(connect().call(std::move(call))).id; }
  std::vector<JobId> list(wire::Call listing = wire::ListJobs{}) {
    std::vector<JobId> ids;
    must(connect().each_page(std::move(listing), [&](const wire::JobPage& page) {
      for (const JobView& view : page.jobs) ids.push_back(view.job.id);
    }));
    return ids;
  }
  State ending_of(JobId id) { return must(connect().call(wire::AwaitJob{{.id = id}})).worst.state; }

  Scratch scratch;
  os::ClusterDirectory directory{scratch.path()};
  std::optional<SteeredStore> store;
  std::optional<net::Loop> loop;
  std::unique_ptr<Server> server;
  std::thread thread;
  std::optional<Agent> agent;
};

TEST_F(ServerTest, RepliesAndLaunchesWaitForTheirCommitAndShareIt) {
  const int before = store->commits;
  store->stalls = true;
  std::vector<Client> clients;
  for (std::size_t count = 1; count <= 4; ++count) {
    must(clients.emplace_back(connect()).send(job()));
    ASSERT_TRUE(eventually([&] { return store->commits > before && list().size() == count; }));
  }
  for (Client& client : clients) EXPECT_FALSE(client.poll_answer());
  EXPECT_TRUE(agent->is_quiet());

  store->stalls = false;
  for (Client& client : clients) {
    const JobId id = must(client.receive<Admitted>()).id;
    EXPECT_EQ(agent->expect_order<LaunchStep>().job.id, id);
  }
  EXPECT_EQ(store->commits, before + 2);
}

TEST_F(ServerTest, ANodeKeepsAnExitUntilItIsStored) {
  const JobId id = submit(job());
  const StepKey key = agent->expect_order<LaunchStep>().step.key;
  const int before = store->commits;
  store->stalls = true;
  agent->say(StepExited{.key = key, .exit = {.code = 3}});
  ASSERT_TRUE(eventually([&] { return store->commits > before && list().empty(); }));
  EXPECT_TRUE(agent->is_quiet());

  store->stalls = false;
  EXPECT_EQ(agent->expect_order<ForgetStep>().key, key);
  restart();
  EXPECT_EQ(ending_of(id), State::Failed);
}

TEST_F(ServerTest, ACommitThatLandedThoughItFailedMakesOneJob) {
  const int before = store->commits;
  store->fails_after_landing = true;
  Client first = connect();
  must(first.send(held()));
  ASSERT_TRUE(eventually([&] { return store->commits > before + 1; }));
  EXPECT_THAT(connect().call(held()).error().text(), HasSubstr("the sync failed"));
  EXPECT_FALSE(first.poll_answer());

  restart();
  const JobId id = must(first.receive<Admitted>()).id;
  EXPECT_THAT(list(wire::ListHistory{}), ElementsAre(id));
}

TEST_F(ServerTest, ALaunchThatTheNodeNeverSawIsSentAgainWithItsTexts) {
  const JobId seen = submit(job());
  const JobId unseen = submit(job("#!/bin/sh\necho unseen\n"));
  restart();
  join({.spool_id = "spool", .running = {{seen, 0, kBatchStep}}});

  EXPECT_EQ(agent->expect_order<AdjustStep>().key.job, seen);
  const auto order = agent->expect<wire::Order>();
  EXPECT_EQ(std::get<LaunchStep>(order.order).step.key, (StepKey{unseen, 0, kBatchStep}));
  EXPECT_EQ(order.script, "#!/bin/sh\necho unseen\n");
  EXPECT_EQ(order.environment, job().environment);
}

TEST_F(ServerTest, ACallerCannotNameAnothersTextsByTheirDigests) {
  submit(held(job("#!/bin/sh\nsecret\n")));
  wire::Submit call = held(job());
  call.environment.clear();
  call.command.spec.program.environment_digest = store::digest_of("#!/bin/sh\nsecret\n");
  EXPECT_EQ(must(connect().call(wire::FetchTexts{submit(call)})).environment, "");
}

TEST_F(ServerTest, ASecondAgentOfOneNameOrAnotherVersionIsTurnedAway) {
  Agent namesake{directory, {.report = {.spool_id = "another"}}};
  EXPECT_THAT(namesake.expect<wire::Rejection>().error.text(), HasSubstr("another agent is connected as n1"));
  Agent newer{directory, {.version = wire::kProtocolVersion + 1}};
  EXPECT_THAT(newer.expect<wire::Rejection>().error.text(), HasSubstr("use the same version"));
  const JobId id = submit(job());
  EXPECT_EQ(agent->expect_order<LaunchStep>().job.id, id);
}

TEST_F(ServerTest, ASilentNodeIsLostAndItsOldAttemptIsStoppedWhenItReturns) {
  const JobId id = submit(job());
  const StepKey first = agent->expect_order<LaunchStep>().step.key;
  restart({.node_timeout = 500ms});
  join({.spool_id = "spool", .running = {first}});
  ASSERT_TRUE(eventually([&] { return !list(wire::ListJobs{{.states = {State::Pending}}}).empty(); }));

  join({.spool_id = "spool", .running = {first}});
  EXPECT_EQ(agent->expect_order<StopStep>().key, first);
  EXPECT_EQ(agent->expect_order<SignalStep>().signal, SIGKILL);
  agent->say(StepExited{.key = first, .exit = {.code = 1}});
  EXPECT_EQ(agent->expect_order<ForgetStep>().key, first);
  const StepKey second = agent->expect_order<LaunchStep>().step.key;
  agent->say(StepExited{.key = second});
  EXPECT_EQ(ending_of(id), State::Completed);
}

TEST_F(ServerTest, AnAllocationEndsWithItsClientButNotWithTheController) {
  const JobId id = submit(job("", JobKind::Allocation));
  {
    Client client = connect();
    EXPECT_EQ(must(client.call(wire::WatchJob{.job = id, .attach = true})).job.state, State::Running);
    restart();
    EXPECT_EQ(must(client.receive<JobView>()).job.state, State::Running);
  }
  EXPECT_EQ(ending_of(id), State::Cancelled);
}

TEST_F(ServerTest, SrunHearsOfFitNodesBeforeThatIsStored) {
  join({.spec = {.checks_health = true}, .spool_id = "spool"});
  const JobId id = submit(job("", JobKind::SingleStep));
  const StepKey prolog = agent->expect_order<LaunchStep>().step.key;
  Client watch = connect();
  must(watch.send(wire::WatchJob{.job = id, .attach = true}));
  store->stalls = true;
  agent->say(StepExited{.key = prolog});
  EXPECT_EQ(must(watch.receive<JobView>()).job.state, State::Running);
  EXPECT_TRUE(agent->is_quiet());

  store->stalls = false;
  EXPECT_EQ(agent->expect_order<ForgetStep>().key, prolog);
}

TEST_F(ServerTest, AnAllocationWhoseClientNeverAttachesIsCancelled) {
  restart({}, 20ms);
  EXPECT_EQ(ending_of(submit(job("", JobKind::Allocation))), State::Cancelled);
}

TEST_F(ServerTest, StalledConnectionsAreClosedButNotThoseThatWaitForAJob) {
  restart({}, 20ms);
  const JobId id = submit(held());
  Socket waiter{directory.command_socket()};
  waiter.send(wire::frame(wire::ClientMessage{.call = wire::AwaitJob{{.id = id}}}));
  Socket silent{directory.command_socket()};
  Socket halfway{directory.command_socket()};
  halfway.send(wire::frame(wire::ClientMessage{.call = job()}).substr(0, 9));
  EXPECT_FALSE(silent.receive());
  EXPECT_FALSE(halfway.receive());

  must(connect().call(ControlJobs{.filter = {.jobs = {{.id = id}}}, .action = action::Cancel{}}));
  EXPECT_TRUE(waiter.receive());
}

TEST_F(ServerTest, AWaitForAJobOutlastsItsClientsPatience) {
  const JobId id = submit(held());
  Client waiter = connect();
  waiter.set_patience({});
  must(waiter.send(wire::AwaitJob{{.id = id}}));
  crash();
  EXPECT_FALSE(waiter.poll_answer());

  restart();
  must(connect().call(ControlJobs{.filter = {.jobs = {{.id = id}}}, .action = action::Cancel{}}));
  EXPECT_EQ(must(waiter.receive<wire::Ending>()).worst.state, State::Cancelled);
}

TEST_F(ServerTest, AConnectionThatHasYetToReportIsEndedByItsAgentsNext) {
  const auto say_hello = [&] {
    Socket socket{directory.agent_socket()};
    socket.send(wire::frame(wire::FromAgent{wire::Hello{.name = "n2"}}));
    EXPECT_TRUE(socket.receive());
    return socket;
  };
  Socket abandoned = say_hello();
  Socket newer = say_hello();
  EXPECT_FALSE(abandoned.receive());
  EXPECT_TRUE(newer.is_quiet());
}

TEST_F(ServerTest, InputPastALimitIsRefusedByName) {
  const auto refusal = [&](wire::Submit call) { return connect().call(std::move(call)).error().text(); };
  EXPECT_THAT(refusal(job(std::string(kMaxScriptBytes + 1, '#'))), HasSubstr("the script has 4194305 bytes"));
  EXPECT_THAT(refusal(job(std::string(kMaxMessageBytes, '#'))), HasSubstr("past the limit of 16 MiB"));
  wire::Submit call = job(std::string(kMaxScriptBytes, '#'));
  call.environment.resize(kMaxEnvironmentBytes + 1);
  EXPECT_THAT(refusal(call), HasSubstr("the environment has"));

  call.environment.pop_back();
  EXPECT_EQ(submit(call), JobId{1});
  EXPECT_EQ(agent->expect<wire::Order>().script.size(), kMaxScriptBytes);
}

TEST_F(ServerTest, AListingThatARestartInterruptsShowsEachJobOnce) {
  std::vector<JobId> submitted;
  for (int count = 0; count < 40; ++count) {
    wire::Submit call = held();
    call.command.spec.program.comment = std::to_string(count) + std::string(100'000, 'x');
    submitted.push_back(submit(std::move(call)));
  }
  for (const wire::Call& listing : std::array<wire::Call, 2>{wire::ListJobs{}, wire::ListHistory{}}) {
    std::vector<JobId> listed;
    int pages = 0;
    must(connect().each_page(listing, [&](const wire::JobPage& page) {
      for (const JobView& view : page.jobs) listed.push_back(view.job.id);
      if (++pages == 2) restart();
    }));
    EXPECT_GT(pages, 10);
    EXPECT_EQ(listed, submitted);
  }
}

}  // namespace
}  // namespace gangway::controller
