#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "os/tcp_socket.h"

namespace gangway::cli {

// What `gangway node provision` prints.
struct CredentialFile {
  // Where the unit for images looks.
  static constexpr const char* kUsualPath = "/etc/gangway/credential";

  std::vector<os::Endpoint> controllers;
  std::string credential;

  // Refuses a file that other users can read. No error quotes the file.
  static Result<CredentialFile> load(const std::string& path);
};

}  // namespace gangway::cli
