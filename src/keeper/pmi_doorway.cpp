#include "keeper/pmi_doorway.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/environment_block.h"
#include "os/descriptor_passing.h"
#include "wire/codec.h"

namespace gangway::keeper {
namespace {

using wire::pmi::Handover;

// A SIGKILL for the whole step may be seen to take gangway-pmi before it takes the tasks.
constexpr Duration kTimeForTasksToFollow{500};
// The same methods as the tasks are told of, and no survey of the hardware, which clients make themselves.
constexpr std::string_view kCompanionVariables =
    "PMIX_MCA_gds=hash PMIX_MCA_psec=native HWLOC_COMPONENTS=no_os,stop HWLOC_PLUGINS_PATH=/dev/null";

Result<std::array<os::Descriptor, 2>> socket_pair(int type) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return os::system_failure("cannot make a socket for PMI");
  return std::array{os::Descriptor{ends[0]}, os::Descriptor{ends[1]}};
}

// Open MPI names its files in /dev/shm after the host, so that nodes on one machine would use each other's.
void keep_shared_memory_apart(wire::KeeperLaunch& launch) {
  Variables own;
  own.set("OMPI_MCA_btl_vader_backing_directory",
          find_variable(launch.environment, "TMPDIR").value_or("/tmp"));
  launch.environment = own.over(launch.environment);
}

Result<> hand_over(int companion, Handover what, std::span<const int> descriptors) {
  while (!descriptors.empty()) {
    const auto some = descriptors.first(std::min(descriptors.size(), os::kMostDescriptorsPassed));
    if (auto passed = os::pass_descriptors(companion, static_cast<char>(what), some); !passed) return passed;
    descriptors = descriptors.subspan(some.size());
  }
  return {};
}

}  // namespace

PmiDoorway::PmiDoorway(EventLoop& loop, wire::KeeperLaunch& launch, Control control)
    : loop_{loop},
      control_{std::move(control)},
      plan_{std::move(launch.pmi)},
      error_prefix_{launch.error_prefix},
      mourn_{loop} {
  Result<wire::pmi::Plan> plan = wire::decode<wire::pmi::Plan>(plan_);
  if (!plan) return;
  program_ = std::move(plan->program);
  gives_sockets_ = plan->gives_sockets;
  keeps_tasks_apart_ = plan->keeps_tasks_apart;
  listen(launch);
  if (plan->shares_machine) keep_shared_memory_apart(launch);
}

// A host without loopback still runs all that is not MPI, and Open MPI says what it lacks.
void PmiDoorway::listen(wire::KeeperLaunch& launch) {
  os::Descriptor socket{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* general = reinterpret_cast<sockaddr*>(&address);
  if (::bind(socket.get(), general, size) != 0 || ::listen(socket.get(), SOMAXCONN) != 0 ||
      ::getsockname(socket.get(), general, &size) != 0) {
    return;
  }
  listener_.emplace(loop_, std::move(socket), [this] { wake(); }).want(EPOLLIN);
  const std::string place = fmt::format("127.0.0.1:{}", ntohs(address.sin_port));
  Variables added;
  if (keeps_tasks_apart_) {
    added.set("PMI_PORT", place);
  } else {
    // Each release of libpmix looks for a name of its own.
    for (const char* name : {"PMIX_SERVER_URI2", "PMIX_SERVER_URI21", "PMIX_SERVER_URI3", "PMIX_SERVER_URI4",
                             "PMIX_SERVER_URI41"}) {
      added.set(name, fmt::format("{}.0;tcp4://{}", wire::pmi::kPmixServerName, place));
    }
  }
  launch.environment += added.block();
}

Result<os::Descriptor> PmiDoorway::open_task() {
  if (!gives_sockets_) return os::Descriptor{};
  auto ends = socket_pair(SOCK_STREAM);
  if (!ends) return fail(ends.error());
  const auto place = static_cast<std::ptrdiff_t>(tasks_.size());
  tasks_
      .emplace_back(loop_, std::move(ends->front()),
                    [this, place] { on_task_ready(*std::next(tasks_.begin(), place)); })
      .want(EPOLLIN);
  return std::move(ends->back());
}

void PmiDoorway::on_task_ready(Watch& task) {
  char byte = 0;
  const ssize_t count = ::recv(task.fd(), &byte, 1, MSG_PEEK);
  if (count > 0) return wake();
  // It has closed its end. The socket stays, to keep the others in their places.
  if (count == 0 || errno != EAGAIN) task.want(0);
}

void PmiDoorway::wake() {
  if (std::exchange(is_awake_, true)) return;
  const Result<> started = start_companion();
  listener_.reset();
  tasks_.clear();
  if (!started) return give_up(started.error().text());
  if (!keeps_tasks_apart_) control_.call_hub();
}

Result<> PmiDoorway::start_companion() {
  auto ends = socket_pair(SOCK_SEQPACKET);
  if (!ends) return fail(ends.error());
  const Result<os::Descriptor> plan = os::file_in_memory(std::exchange(plan_, {}));
  if (!plan) return fail(plan.error());
  const int ours = companion_.emplace(loop_, std::move(ends->front()), [this] { hear_companion(); }).fd();
  companion_->want(EPOLLIN);

  // Its standard error too, so that the user hears of a missing library.
  TaskEnds theirs;
  theirs[2] = os::Descriptor{::fcntl(ends->back().get(), F_DUPFD_CLOEXEC, 0)};
  theirs[0] = std::move(ends->back());
  std::string environment = std::string{kCompanionVariables} + ' ';
  std::ranges::replace(environment, ' ', '\0');
  std::vector<int> tasks;
  for (const Watch& task : tasks_) tasks.push_back(task.fd());
  return hand_over(ours, Handover::Plan, std::array{plan->get()})
      .and_then([&] {
        if (!listener_) return os::pass_descriptors(ours, static_cast<char>(Handover::Listener), {});
        return hand_over(ours, Handover::Listener, std::array{listener_->fd()});
      })
      .and_then([&] { return hand_over(ours, Handover::Tasks, tasks); })
      .and_then([&] { return control_.start_companion({program_}, std::move(environment), theirs); });
}

void PmiDoorway::attach_hub(os::Descriptor socket) {
  wake();
  // The hub tries again if this fails.
  if (companion_) static_cast<void>(hand_over(companion_->fd(), Handover::Hub, std::array{socket.get()}));
}

void PmiDoorway::hear_companion() {
  std::array<char, 4096> text{};
  const ssize_t count = ::recv(companion_->fd(), text.data(), text.size(), 0);
  if (count > 0) return control_.say({text.data(), static_cast<std::size_t>(count)});
  // It died with something unread, and may still have left its last words.
  if (count < 0 && (errno == EAGAIN || errno == ECONNRESET)) return;
  companion_.reset();
  mourn_.after(kTimeForTasksToFollow, [this] { give_up("gangway-pmi has died"); });
}

void PmiDoorway::give_up(const std::string& cause) {
  companion_.reset();
  if (expects_end_) return;
  control_.say(fmt::format("{}cannot serve MPI: {}\n", error_prefix_, cause));
  control_.stop();
}

}  // namespace gangway::keeper
