#include "pmi/loopback.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <optional>

namespace gangway::pmi {
namespace {

// Asks the kernel whose socket leads from `from` to `to`.
std::optional<uid_t> owner_of(const sockaddr_in& from, const sockaddr_in& to) {
  const struct {
    nlmsghdr header;
    inet_diag_req_v2 body;
  } question{{.nlmsg_len = sizeof question, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
             {.sdiag_family = AF_INET,
              .sdiag_protocol = IPPROTO_TCP,
              .idiag_states = ~0U,
              .id = {.idiag_sport = from.sin_port,
                     .idiag_dport = to.sin_port,
                     .idiag_src = {from.sin_addr.s_addr},
                     .idiag_dst = {to.sin_addr.s_addr},
                     .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}}};
  struct {
    nlmsghdr header;
    inet_diag_msg body;
  } answer{};
  const os::Descriptor kernel{::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG)};
  if (::send(kernel.get(), &question, sizeof question, 0) < 0 ||
      ::recv(kernel.get(), &answer, sizeof answer, 0) != sizeof answer ||
      answer.header.nlmsg_type != SOCK_DIAG_BY_FAMILY) {
    return std::nullopt;
  }
  // A socket that has been closed is said to be root's.
  if (answer.body.idiag_state != TCP_ESTABLISHED || answer.body.idiag_inode == 0) return std::nullopt;
  return answer.body.idiag_uid;
}

}  // namespace

os::Descriptor accept_own(int listener) {
  sockaddr_in peer{};
  sockaddr_in here{};
  socklen_t size = sizeof peer;
  os::Descriptor socket{::accept4(listener, reinterpret_cast<sockaddr*>(&peer), &size, SOCK_CLOEXEC)};
  if (!socket) return {};
  if (::getsockname(socket.get(), reinterpret_cast<sockaddr*>(&here), &size) == 0 &&
      owner_of(peer, here) == ::geteuid()) {
    return socket;
  }
  socket.close();
  errno = EAGAIN;
  return {};
}

}  // namespace gangway::pmi
