#include "keeper/keeper.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>
#include <memory>

#include "base/base_name.h"
#include "base/overloaded.h"
#include "keeper/logins.h"
#include "keeper/own_program.h"
#include "keeper/running_step.h"
#include "keeper/start_log.h"
#include "keeper/stream_lobby.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/inherited_descriptors.h"
#include "os/pid_file.h"
#include "os/unix_socket.h"

namespace gangway::keeper {
namespace {

constexpr Duration kGraceWhenLeaving = std::chrono::seconds{2};
constexpr Duration kLongestLeaving = std::chrono::seconds{5};
// An exit needs no sync of its own: the controller usually has it first, or a start brings one.
constexpr Duration kLongestUnsyncedExit = std::chrono::seconds{1};
constexpr Duration kTimeToKillLeftovers = std::chrono::seconds{5};

void log_line(const std::string& text) { os::write_all(STDERR_FILENO, "gangway-keeper: " + text + '\n'); }

struct Parts {
  StartLog log;
  std::string node;
  std::string spool;
  Pipe failures;
  rlimit descriptor_limit{};
  os::Descriptor signals;
  os::Descriptor agent_listener;
  os::Descriptor stream_listener;
  os::Descriptor login_listener;
};

class Keeper {
 public:
  explicit Keeper(Parts parts)
      : shop_{.spawner = Spawner{std::move(parts.failures), parts.descriptor_limit}},
        log_{std::move(parts.log)},
        enclosures_{parts.spool, log_.spool_id()},
        signals_{shop_.loop, std::move(parts.signals), [this] { on_signal(); }},
        failures_{shop_.loop,
                  os::Descriptor{::fcntl(shop_.spawner.failures_descriptor(), F_DUPFD_CLOEXEC, 0)},
                  [this] { read_failures(); }},
        acceptor_{shop_.loop, std::move(parts.agent_listener),
                  [this](os::Descriptor socket) { adopt_agent(std::move(socket)); }},
        lobby_{
            shop_.loop, std::move(parts.stream_listener),
            [this](const StepKey& key) { return find_streams(key); },
            [this](std::uint32_t uid, const wire::stream::Attach& attach) { return measure(uid, attach); }},
        logins_{shop_,
                enclosures_,
                std::move(parts.node),
                std::move(parts.login_listener),
                {.is_preparing =
                     [this](const CloseJob& job) {
                       return log_.running().contains({job.job, job.attempt, kPrologStep});
                     },
                 .on_gone = [this](const CloseJob& job) { look_at_steps_of(job); }}},
        sync_{shop_.loop},
        leave_{shop_.loop} {
    signals_.want(EPOLLIN);
    failures_.want(EPOLLIN);
  }

  void run() {
    end_leftovers();
    for (const auto& [key, exit] : log_.exited()) lobby_.settle(key);
    while (!is_leaving_ || ((!steps_.empty() || !logins_.empty()) && leave_.is_set())) {
      shop_.loop.turn();
      end_turn();
      give_way_if_due();
    }
    sync_log();
    for (auto& [key, streams] : streams_) streams->finish();
  }

 private:
  struct Admitted {
    wire::KeeperLaunch launch;
    Mark mark{};
    Enclosure* enclosure = nullptr;
  };

  // What an earlier keeper started has no parent to tell how it ends.
  void end_leftovers() {
    const std::map<StepKey, Mark> leftovers = log_.running();
    if (leftovers.empty()) return;
    const Duration deadline = os::monotonic_now() + kTimeToKillLeftovers;
    for (bool any = true; any && os::monotonic_now() < deadline;) {
      any = false;
      for (const auto& [key, mark] : leftovers)
        any = signal_survivors(shop_.processes.marked(mark), SIGKILL) || any;
      shop_.processes.look_again();
      if (any) ::usleep(5'000);
    }
    for (const auto& [key, mark] : leftovers) log_.add_exit({.key = key, .end = os::now(), .lost = true});
    log_line(fmt::format("{} steps were lost with the last keeper", leftovers.size()));
    sync_log();
  }

  // Exits that the controller has yet to store are in the log, where the next keeper finds them.
  void give_way_if_due() {
    if (is_leaving_ || !steps_.empty() || !admitted_.empty() || !streams_.empty() || !enclosures_.empty() ||
        !logins_.empty())
      return;
    is_leaving_ = was_told_to_give_way_ || program_.is_replaced();
    if (is_leaving_) log_line("leaving, with no job, to make way for a new keeper");
  }

  void sync_log() {
    sync_.cancel();
    if (const Result<> synced = log_.sync(); !synced) log_line(synced.error().text());
  }

  void end_turn() {
    shop_.processes.look_again();
    // Exits leave first, so that the controller is choosing the next jobs while these are forked.
    collect_ended();
    release_held();
    start_admitted();
    collect_ended();
    std::erase_if(streams_, [](const auto& entry) { return entry.second->is_done(); });
    shop_.processes.look_again();
  }

  void on_signal() {
    signalfd_siginfo info{};
    if (::read(signals_.fd(), &info, sizeof info) != sizeof info) return;
    if (info.ssi_signo == SIGCHLD) {
      reap();
    } else if (info.ssi_signo == SIGHUP) {
      was_told_to_give_way_ = true;
    } else if (!is_leaving_) {
      start_admitted();
      is_leaving_ = true;
      leave_.after(kLongestLeaving, [] {});
      logins_.close_all();
      for (auto& [key, step] : steps_) step->stop(StopCause::NodeFailure, kGraceWhenLeaving);
    }
  }

  void read_failures() {
    while (std::optional<Spawner::Failure> failure = shop_.spawner.next_failure()) {
      const auto child = shop_.children.find(failure->pid);
      if (child != shop_.children.end()) child->second->child_failed(*failure);
    }
  }

  void reap() {
    bool any_orphan = false;
    while (const std::optional<pid_t> pid = ended_child()) {
      const bool is_orphan = !shop_.children.contains(*pid);
      // Its mark can be read only until it is reaped.
      RunningStep* step = is_orphan ? step_marked(mark_of(*pid)) : shop_.children[*pid];
      int status = 0;
      rusage usage{};
      ::wait4(*pid, &status, 0, &usage);
      if (status != 0) read_failures();
      shop_.children.erase(*pid);
      enclosures_.scratch().child_ended(*pid);
      if (step != nullptr) step->child_ended(*pid, status, usage);
      any_orphan = any_orphan || is_orphan;
    }
    if (any_orphan) kill_unclaimed();
  }

  RunningStep* step_marked(std::optional<Mark> mark) {
    for (const auto& [key, step] : steps_) {
      if (step->mark() == mark) return step.get();
    }
    return nullptr;
  }

  // With no step running, any child is one that shed its mark.
  void kill_unclaimed() {
    if (!steps_.empty()) return;
    std::vector<pid_t> children = shop_.processes.children();
    std::erase_if(children, [this](pid_t pid) { return enclosures_.scratch().is_remover(pid); });
    signal_survivors(children, SIGKILL);
  }

  void look_at_steps_of(const CloseJob& job) {
    for (const auto& [key, step] : steps_) {
      if (CloseJob{key.job, key.attempt} == job) shop_.maybe_over.insert(key);
    }
  }

  // The step that ends a job here lasts until the job's logins are gone, so that its resources do too.
  bool waits_for_logins(const StepKey& key, const RunningStep& step) {
    const bool ends_job = key.step == kBatchStep || (step.is_enclosed() && enclosures_.ends_with(key));
    return ends_job && !logins_.close({key.job, key.attempt});
  }

  void release_held() {
    std::erase_if(held_, [this](const StepKey& key) {
      if (logins_.are_in_way_of({key.job, key.attempt})) return false;
      if (const auto step = steps_.find(key); step != steps_.end()) step->second->release();
      return true;
    });
  }

  void collect_ended() {
    for (const StepKey& key : std::exchange(shop_.maybe_over, {})) {
      const auto step = steps_.find(key);
      if (step == steps_.end() || !step->second->is_over() || waits_for_logins(key, *step->second)) continue;
      StepExited exit = step->second->exit();
      // A node that is shut down in good order requeues its jobs, as one that crashes does.
      exit.lost = is_leaving_ && exit.stopped_for == StopCause::NodeFailure;
      record_exit(std::move(exit));
      if (step->second->is_enclosed()) enclosures_.leave(key);
      steps_.erase(step);
      if (StepStreams* streams = find_streams(key)) {
        streams->step_ended();
        // Its client may be part of another step that is being waited for.
        if (is_leaving_) streams->finish();
      }
      kill_unclaimed();
    }
    for (const wire::Unkillable& stuck : std::exchange(shop_.unkillable, {})) {
      if (agent_) wire::append_frame(to_agent_, wire::FromKeeper{stuck});
    }
    if (to_agent_.empty()) return;
    // A failure is tried again, and told of, at the next sync.
    static_cast<void>(log_.write());
    flush_agent();
  }

  void record_exit(StepExited exit) {
    if (agent_) wire::append_frame(to_agent_, wire::FromKeeper{exit});
    log_.add_exit(std::move(exit));
    if (!agent_) static_cast<void>(log_.write());
    if (!sync_.is_set()) sync_.after(kLongestUnsyncedExit, [this] { sync_log(); });
  }

  void admit(wire::KeeperLaunch launch) {
    give_way_if_due();
    // While leaving, a launch is left unseen, and so is sent again to the next keeper.
    if (is_leaving_ || log_.knows(launch.key) || steps_.contains(launch.key) || streams_.contains(launch.key))
      return;
    const Mark mark = new_mark();
    const Result<> logged = log_.add_start(launch.key, mark);
    if (!logged) launch.refusal = logged.error().text();
    admitted_.push_back({std::move(launch), mark});
    if (!logged) start_admitted();
  }

  // As with a launch, the next keeper is told again.
  void open(wire::OpenJob job) {
    give_way_if_due();
    if (!is_leaving_) logins_.open(std::move(job));
  }

  void close(const CloseJob& job) {
    // Other jobs' launches go on waiting for the turn's one sync.
    const auto is_its = [&](const Admitted& one) { return one.launch.key.job == job.job; };
    if (std::ranges::any_of(admitted_, is_its)) start_admitted();
    logins_.close(job);
    enclosures_.close(job);
  }

  // One sync covers all that came in this turn, whose cgroups are made while the disk works.
  void start_admitted() {
    if (admitted_.empty()) return;
    sync_.cancel();
    log_.begin_sync();
    for (Admitted& one : admitted_) one.enclosure = enclosures_.enter(one.launch);
    const Result<> synced = log_.sync();
    for (auto& [launch, mark, enclosure] : std::exchange(admitted_, {})) {
      if (!synced) launch.refusal = synced.error().text();
      const StepKey key = launch.key;
      StepStreams* streams = launch.has_client ? &open_streams(launch) : nullptr;
      const bool is_held = logins_.are_in_way_of({key.job, key.attempt});
      if (is_held) held_.insert(key);
      steps_.emplace(
          key, std::make_unique<RunningStep>(shop_, std::move(launch), mark, streams, enclosure, is_held));
      if (streams != nullptr) streams->flush();
      lobby_.settle(key);
    }
  }

  StepStreams& open_streams(wire::KeeperLaunch& launch) {
    const StepKey key = launch.key;
    StepStreams::Control control;
    control.attached = [this, key] {
      if (RunningStep* step = find_step(key)) step->open_gate();
    };
    control.signal = [this, key](int number) {
      if (RunningStep* step = find_step(key)) step->signal(number, true);
    };
    control.stop = [this, key](bool without_grace) {
      if (RunningStep* step = find_step(key))
        step->stop(StopCause::ClientGone, without_grace ? Duration{} : kUnlimited);
    };
    control.start_companion = [this, key](std::vector<std::string> command, std::string environment,
                                          const TaskEnds& ends) -> Result<> {
      RunningStep* step = find_step(key);
      if (step == nullptr) return fail(Fault::UnknownStep, "the step has ended");
      return step->start_companion(std::move(command), std::move(environment), ends);
    };
    return *(streams_[key] = std::make_unique<StepStreams>(shop_.loop, enclosures_.scratch(), launch,
                                                           std::move(control)));
  }

  RunningStep* find_step(const StepKey& key) {
    if (!steps_.contains(key) && log_.running().contains(key)) start_admitted();
    const auto step = steps_.find(key);
    return step == steps_.end() ? nullptr : step->second.get();
  }

  StepStreams* find_streams(const StepKey& key) {
    const auto streams = streams_.find(key);
    return streams == streams_.end() ? nullptr : streams->second.get();
  }

  Result<Usage> measure(std::uint32_t uid, const wire::stream::Attach& attach) {
    const auto step = steps_.find(attach.key);
    if (step == steps_.end()) return fail(Fault::UnknownStep, "the step is not running on the node");
    if (!step->second->admits(uid, attach)) return fail(Fault::Denied, "the step belongs to another user");
    return step->second->usage();
  }

  void stop(const StopStep& order) {
    if (RunningStep* step = find_step(order.key)) {
      step->stop(order.cause);
    } else if (!log_.knows(order.key)) {
      // Its launch never came. The exit frees what it holds, and bars the launch.
      record_exit(
          {.key = order.key, .exit = {.signal = SIGTERM}, .end = os::now(), .stopped_for = order.cause});
      lobby_.settle(order.key);
      if (order.key.step == kBatchStep) logins_.close({order.key.job, order.key.attempt});
    }
  }

  void forget(const StepKey& key) {
    if (!log_.exited().contains(key)) return;
    log_.forget(key);
    if (StepStreams* streams = find_streams(key)) streams->finish();
  }

  void obey(wire::ToKeeper& order) {
    std::visit(Overloaded{
                   [&](wire::KeeperLaunch& launch) { admit(std::move(launch)); },
                   [&](const StopStep& stop_step) { stop(stop_step); },
                   [&](const SignalStep& signal) {
                     if (RunningStep* step = find_step(signal.key))
                       step->signal(static_cast<int>(signal.signal), signal.whole_tree);
                   },
                   [&](const AdjustStep& adjust) {
                     if (RunningStep* step = find_step(adjust.key)) step->adjust(adjust);
                   },
                   [&](const ForgetStep& forget_step) { forget(forget_step.key); },
                   [&](const CloseJob& job) { close(job); },
                   [&](wire::OpenJob& job) { open(std::move(job)); },
                   [&](const wire::GpuSamples& samples) {
                     for (auto& [key, step] : steps_) step->count_gpu_use(samples);
                   },
               },
               order);
  }

  // False when there is no more to read.
  bool read_agent() {
    if (!agent_) return false;
    const Received received = receive(agent_->fd(), from_agent_);
    auto bytes = from_agent_.next();
    for (; bytes && *bytes; bytes = from_agent_.next()) {
      if (Result<wire::ToKeeper> order = wire::decode<wire::ToKeeper>(**bytes)) {
        obey(*order);
      } else {
        log_line(order.error().text());
      }
    }
    if (received == Received::End || !bytes) drop_agent();
    return received == Received::Something;
  }

  void drop_agent() {
    agent_.reset();
    from_agent_ = {};
    to_agent_.clear();
    static_cast<void>(log_.write());
  }

  void flush_agent() {
    if (!agent_) return;
    to_agent_.erase(0, send_some(agent_->fd(), to_agent_));
    agent_->want(to_agent_.empty() ? EPOLLIN : EPOLLIN | EPOLLOUT);
  }

  void adopt_agent(os::Descriptor socket) {
    const Result<os::PeerCredentials> peer = os::peer_credentials(socket.get());
    if (!peer || peer->uid != ::geteuid()) return;
    // The inventory must cover all that the last agent sent before it died.
    while (read_agent()) {
    }
    drop_agent();
    start_admitted();

    wire::Inventory inventory{.spool_id = log_.spool_id(),
                              .open_jobs = enclosures_.open_jobs(),
                              .unenforced = enclosures_.unenforced()};
    for (const CloseJob& job : logins_.open_jobs()) inventory.open_jobs.push_back(job);
    for (const auto& [key, step] : steps_)
      inventory.running.push_back({key, step->spooled_script(), step->has_gpus()});
    for (const auto& [key, exit] : log_.exited()) inventory.exited.push_back(exit);
    wire::append_frame(to_agent_, wire::FromKeeper{std::move(inventory)});
    agent_.emplace(shop_.loop, std::move(socket), [this] { read_agent(); });
  }

  Workshop shop_;
  StartLog log_;
  Enclosures enclosures_;
  OwnProgram program_;
  Watch signals_;
  Watch failures_;
  Acceptor acceptor_;
  StreamLobby lobby_;
  Logins logins_;
  Alarm sync_;
  Alarm leave_;
  bool is_leaving_ = false;
  bool was_told_to_give_way_ = false;

  std::optional<Watch> agent_;
  wire::FrameReader from_agent_;
  std::string to_agent_;

  // Logged, and waiting for the sync.
  std::vector<Admitted> admitted_;
  std::map<StepKey, std::unique_ptr<StepStreams>> streams_;
  std::map<StepKey, std::unique_ptr<RunningStep>> steps_;
  // Those of them that wait for an ended job's logins.
  std::set<StepKey> held_;
};

// Signals are blocked and never ignored, so a child has only to unblock them to start clean.
os::Descriptor take_signals() {
  sigset_t taken;
  ::sigemptyset(&taken);
  for (const int number : {SIGCHLD, SIGTERM, SIGINT, SIGHUP}) ::sigaddset(&taken, number);
  sigset_t blocked = taken;
  for (const int number : {SIGPIPE, SIGXFSZ}) ::sigaddset(&blocked, number);
  ::pthread_sigmask(SIG_SETMASK, &blocked, nullptr);
  // Not through the C library, which refuses to touch the two signals that its posix_spawn leaves ignored.
  constexpr std::array<std::uint64_t, 4> kDefaultAction{};
  for (int number = 1; number < NSIG; ++number)
    ::syscall(SYS_rt_sigaction, number, kDefaultAction.data(), nullptr, NSIG / CHAR_BIT);
  return os::Descriptor{::signalfd(-1, &taken, SFD_CLOEXEC)};
}

// Returns the limit as it was.
rlimit raise_descriptor_limit() {
  rlimit given{};
  ::getrlimit(RLIMIT_NOFILE, &given);
  const rlimit raised{.rlim_cur = given.rlim_max, .rlim_max = given.rlim_max};
  ::setrlimit(RLIMIT_NOFILE, &raised);
  return given;
}

// For the tasks to inherit: MPI libraries lock the memory that they send from.
void raise_locked_memory_limit() {
  rlimit limit{.rlim_cur = RLIM_INFINITY, .rlim_max = RLIM_INFINITY};
  if (::setrlimit(RLIMIT_MEMLOCK, &limit) == 0) return;
  ::getrlimit(RLIMIT_MEMLOCK, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_MEMLOCK, &limit);
}

Result<> serve(const os::KeeperPaths& paths) {
  os::close_descriptors(STDERR_FILENO + 1);
  ::umask(022);
  os::Descriptor signals = take_signals();
  const Result<os::Descriptor> pid_file = os::claim_pid_file(paths.pid_file);
  if (!pid_file) return fail(pid_file.error());
  if (::chdir("/") != 0) return os::system_failure("cannot set up");
  if (::prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) {
    // Every Linux knows the call, and Debian 12's qemu-user does not.
    if (errno != EINVAL) return os::system_failure("cannot set up");
    log_line("this system cannot make the keeper a subreaper, so processes that jobs orphan go to init");
  }
  Result<Pipe> failures = Pipe::make();
  if (!failures) return fail(failures.error());
  Result<StartLog> log =
      os::make_directories(paths.spool, 0755).and_then([&] { return StartLog::open(paths.spool); });
  if (!log) return fail(log.error());
  Result<os::Descriptor> streams = os::listen_unix(paths.stream_socket, 0666);
  if (!streams) return fail(streams.error());
  Result<os::Descriptor> logins = os::listen_unix(paths.login_socket, 0600);
  if (!logins) return fail(logins.error());
  Result<os::Descriptor> agents = os::listen_unix(paths.agent_socket, 0600);
  if (!agents) return fail(agents.error());

  raise_locked_memory_limit();
  Keeper{{.log = std::move(*log),
          .node = std::string{base_name(paths.spool)},
          .spool = paths.spool,
          .failures = std::move(*failures),
          .descriptor_limit = raise_descriptor_limit(),
          .signals = std::move(signals),
          .agent_listener = std::move(*agents),
          .stream_listener = std::move(*streams),
          .login_listener = std::move(*logins)}}
      .run();
  return {};
}

}  // namespace

int run(const os::KeeperPaths& paths) {
  const Result<> served = serve(paths);
  if (!served) log_line(served.error().text());
  return served ? 0 : 1;
}

}  // namespace gangway::keeper
