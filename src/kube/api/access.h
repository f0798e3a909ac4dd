#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "os/tcp_socket.h"

namespace gangway::kube {

// Where the API server is, and how each side knows the other.
struct Access {
  // As written, for messages.
  std::string server;
  os::Endpoint endpoint;
  // Before every path, with no slash at its end.
  std::string prefix;
  bool uses_tls = true;
  // What its certificate must name.
  std::string server_name;
  bool trusts_anyone = false;
  // PEM. Without authorities, the system's are trusted.
  std::string authorities;
  std::string certificate;
  std::string key;
  std::string token;
  // Where `token` came from, if it may change.
  std::string token_file;
};

// From $KUBECONFIG, else the pod's service account, else ~/.kube/config.
Result<Access> find_access();
// As in kubectl, files that do not exist are passed over, and the first to give a name wins. An empty
// context is the current one.
Result<Access> read_kubeconfig(const std::vector<std::string>& paths, const std::string& context = {});
// From the data of a Secret, which `place` names. Its user may name no file: whoever writes the Secret could
// have that sent to a server of their own.
Result<Access> read_secret_kubeconfig(const std::string& base64, const std::string& place);
Result<std::string> read_token(const std::string& path);

}  // namespace gangway::kube
