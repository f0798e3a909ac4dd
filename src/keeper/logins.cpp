#include "keeper/logins.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>

#include "base/environment_block.h"
#include "base/text.h"
#include "keeper/task_binding.h"
#include "os/clock.h"
#include "os/unix_socket.h"
#include "wire/login_words.h"

namespace gangway::keeper {
namespace {

namespace login = wire::login;

constexpr Duration kTimeToAsk = std::chrono::seconds{30};
constexpr std::size_t kLongestQuestion = 64;
// For a shell to save its history.
constexpr Duration kTimeToHangUp = std::chrono::seconds{1};
// sshd leaves by itself when its user's processes have, and then closes the session and its records.
constexpr Duration kTimeForServers = std::chrono::seconds{10};
constexpr Duration kTimeToDie = std::chrono::minutes{1};
constexpr Duration kLeastBetweenLooks{5};
constexpr Duration kMostBetweenLooks{250};
constexpr std::uint64_t kMostPidsNamed = 10;

std::string spelled(std::string_view verdict, std::string_view text, std::string_view variables = {}) {
  return fmt::format("{1}{0}{2}{0}{3}{0}", '\0', verdict, text, variables);
}

bool has_hung_up(int socket) {
  pollfd watched{.fd = socket, .events = POLLRDHUP};
  return ::poll(&watched, 1, 0) != 0;
}

}  // namespace

Logins::Logins(Workshop& shop, Enclosures& enclosures, std::string node, os::Descriptor listening,
               Control control)
    : shop_{shop},
      enclosures_{enclosures},
      node_{std::move(node)},
      control_{std::move(control)},
      acceptor_{shop.loop, std::move(listening),
                [this](os::Descriptor socket) { greet(std::move(socket)); }} {}

void Logins::open(wire::OpenJob job) {
  const CloseJob key = job.key;
  jobs_.try_emplace(key, shop_.loop, wire::OpenJob{std::move(job)});
}

std::vector<CloseJob> Logins::open_jobs() const {
  std::vector<CloseJob> open;
  for (const auto& [key, job] : jobs_) {
    if (!job.closed_at) open.push_back(key);
  }
  return open;
}

void Logins::greet(os::Descriptor socket) {
  const Result<os::PeerCredentials> peer = os::peer_credentials(socket.get());
  if (!peer || peer->uid != 0) return;
  const auto asker = askers_.emplace(askers_.end(), shop_.loop);
  asker->pid = peer->pid;
  asker->watch.emplace(shop_.loop, std::move(socket), [this, asker] { listen_to(asker); }).want(EPOLLIN);
  asker->patience.after(kTimeToAsk, [this, asker] { askers_.erase(asker); });
}

void Logins::listen_to(std::list<Asker>::iterator asker) {
  const int socket = asker->watch->fd();
  std::array<char, kLongestQuestion> block{};
  const ssize_t count = ::recv(socket, block.data(), block.size(), 0);
  if (count < 0 && errno == EAGAIN) return;
  if (count > 0) asker->question.append(block.data(), static_cast<std::size_t>(count));
  const std::vector<std::string_view> words = split(asker->question, '\0');
  if (count > 0 && words.size() < 3 && asker->question.size() < kLongestQuestion) return;
  const auto uid = words.size() < 3 ? std::nullopt : parse_number<std::uint32_t>(words[1]);
  // One that has given up waiting may have ended, and its id may be another's.
  if (uid && !has_hung_up(socket)) send_some(socket, answer(words[0], *uid, asker->pid));
  askers_.erase(asker);
}

std::string Logins::answer(std::string_view verb, std::uint32_t uid, pid_t pid) {
  HostJob* newest = nullptr;
  std::size_t count = 0;
  for (auto& [key, job] : jobs_) {
    if (job.terms.user.uid != uid || job.closed_at || control_.is_preparing(key)) continue;
    if (newest == nullptr || job.terms.start >= newest->terms.start) newest = &job;
    ++count;
  }
  if (newest == nullptr) {
    return spelled(login::kNo, fmt::format("you have no job running on {0}. Start one there first, as with "
                                           "`salloc --nodelist={0}`.",
                                           node_));
  }
  const wire::OpenJob& terms = newest->terms;
  if (verb != login::kEnter) return spelled(login::kYes, terms.label);
  if (const Result<> adopted = adopt(*newest, pid); !adopted) {
    return spelled(login::kNo,
                   fmt::format("this login cannot become part of job {}: {}. Tell an administrator.",
                               terms.label, adopted.error().text()));
  }
  std::string text = fmt::format("This login is part of job {}, and ends with it.", terms.label);
  if (count > 1) {
    text += fmt::format(
        " It is the newest of your {} on {}; for another, use `srun --jobid=JOB --overlap --pty bash`.",
        count, node_);
  }
  Variables own;
  if (!newest->enclosure->tmp_dir.empty()) own.set("TMPDIR", newest->enclosure->tmp_dir);
  return spelled(login::kYes, text, own.over(terms.environment));
}

Result<> Logins::adopt(HostJob& job, pid_t pid) {
  if (pid <= 0) return fail(Fault::System, "sshd is outside the keeper's namespace of process ids");
  const Result<Enclosure*> entered = enclosures_.enter_as_login(job.terms);
  if (!entered) return fail(entered.error());
  job.enclosure = *entered;
  std::erase_if(job.servers, [](pid_t server) { return ::kill(server, 0) != 0; });
  job.servers.insert(pid);
  if (Result<> marked = put_mark(pid, *job.enclosure->login_mark); !marked) return marked;
  const JobCgroup* cgroup = job.enclosure->cgroup.get();
  if (Result<> moved = cgroup != nullptr ? cgroup->adopt(pid) : Result<>{}; !moved) return moved;
  const std::optional<wire::JobBounds>& bounds = job.terms.enclosure.bounds;
  return bounds ? bind_to_cpus(pid, bounds->cpus) : Result<>{};
}

bool Logins::close(const CloseJob& key) {
  const auto found = jobs_.find(key);
  if (found == jobs_.end()) return true;
  HostJob& job = found->second;
  if (job.enclosure == nullptr) {
    jobs_.erase(found);
    return true;
  }
  if (!job.closed_at) {
    job.closed_at = os::monotonic_now();
    if (job.enclosure->steps == 0) vacating_.insert(key);
    job.next_look.after({}, [this, &job] { evict(job, SIGHUP); });
  }
  return false;
}

void Logins::close_all() {
  for (const CloseJob& key : open_jobs()) close(key);
}

bool Logins::are_in_way_of(const CloseJob& key) const {
  return std::ranges::any_of(vacating_, [&](const CloseJob& ended) {
    // Jobs that were open together have different resources. The ended job's own step is its epilog.
    const auto job = jobs_.find(key);
    return key == ended || job == jobs_.end() || job->second.opened_at >= jobs_.at(ended).closed_at;
  });
}

void Logins::evict(HostJob& job, int signal) {
  const CloseJob key = job.terms.key;
  const Enclosure& enclosure = *job.enclosure;
  std::vector<pid_t> left = shop_.processes.marked(*enclosure.login_mark);
  // Otherwise the last step clears the cgroup of those that have shed their marks.
  if (enclosure.cgroup && enclosure.steps == 0) {
    for (const pid_t pid : enclosure.cgroup->processes()) {
      if (!contains(left, pid)) left.push_back(pid);
    }
  }
  if (!signal_survivors(left, 0)) {
    jobs_.erase(key);
    vacating_.erase(key);
    enclosures_.leave_as_login(key);
    return control_.on_gone(key);
  }
  const Duration waited = os::monotonic_now() - *job.closed_at;
  if (waited < kTimeForServers) std::erase_if(left, [&](pid_t pid) { return job.servers.contains(pid); });
  signal_survivors(left, waited < kTimeToHangUp ? signal : SIGKILL);
  if (waited >= kTimeToDie) {
    // The alarm takes the node out of service.
    vacating_.erase(key);
    wire::Unkillable stuck{.job = key.job};
    for (const pid_t pid : left) stuck.pids.insert(static_cast<IndexSet::Index>(pid));
    stuck.pids = stuck.pids.first(kMostPidsNamed);
    shop_.unkillable.push_back(std::move(stuck));
  }
  const Duration pause = waited >= kTimeToDie ? wire::Unkillable::kBetweenAlarms
                                              : std::clamp(waited, kLeastBetweenLooks, kMostBetweenLooks);
  job.next_look.after(pause, [this, &job] { evict(job, 0); });
}

}  // namespace gangway::keeper
