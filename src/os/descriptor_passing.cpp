#include "os/descriptor_passing.h"

#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstring>

namespace gangway::os {
namespace {

struct Envelope {
  char label = 0;
  iovec text{.iov_base = &label, .iov_len = 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(kMostDescriptorsPassed * sizeof(int))> rights{};
  msghdr message{
      .msg_iov = &text, .msg_iovlen = 1, .msg_control = rights.data(), .msg_controllen = rights.size()};
};

}  // namespace

Result<> pass_descriptors(int socket, char label, std::span<const int> descriptors) {
  Envelope envelope{.label = label};
  cmsghdr* header = CMSG_FIRSTHDR(&envelope.message);
  header->cmsg_len = CMSG_LEN(descriptors.size_bytes());
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(header), descriptors.data(), descriptors.size_bytes());
  envelope.message.msg_controllen = CMSG_SPACE(descriptors.size_bytes());
  if (::sendmsg(socket, &envelope.message, MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
    return system_failure("cannot pass descriptors");
  return {};
}

std::optional<PassedDescriptors> receive_descriptors(int socket) {
  Envelope envelope;
  if (::recvmsg(socket, &envelope.message, MSG_CMSG_CLOEXEC) <= 0) return std::nullopt;
  PassedDescriptors passed{.label = envelope.label};
  const cmsghdr* header = CMSG_FIRSTHDR(&envelope.message);
  if (header == nullptr) return passed;
  for (std::size_t at = 0; CMSG_LEN(at) < header->cmsg_len; at += sizeof(int)) {
    int descriptor = -1;
    std::memcpy(&descriptor, CMSG_DATA(header) + at, sizeof descriptor);
    passed.descriptors.emplace_back(descriptor);
  }
  return passed;
}

Result<Descriptor> file_in_memory(std::string_view bytes) {
  Descriptor file{::memfd_create("gangway", MFD_CLOEXEC)};
  if (!file || !write_all(file.get(), bytes) || ::lseek(file.get(), 0, SEEK_SET) != 0)
    return system_failure("cannot make a file in memory");
  return file;
}

}  // namespace gangway::os
