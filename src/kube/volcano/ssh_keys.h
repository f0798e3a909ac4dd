#pragma once

#include <string>

#include "base/result.h"

namespace gangway::kube::vcjob {

// As in the files id_rsa and id_rsa.pub.
struct SshKeys {
  std::string private_key;
  std::string public_key;
};

// It takes some tenths of a second.
Result<SshKeys> make_ssh_keys();

}  // namespace gangway::kube::vcjob
