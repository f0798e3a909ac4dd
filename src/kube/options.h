#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kube/objects/selectors.h"
#include "os/tcp_socket.h"

namespace gangway::kube {

// Of `gangway kube`.
struct Options {
  // Pods that name one of these are bound by Gangway.
  std::vector<std::string> scheduler_names{"gangway", "volcano", "yunikorn", "scheduler-plugins-scheduler"};
  // The namespaces that it serves. Pods in the others only take up room.
  Selector namespaces;
  // Node labels, such as a rack's and a zone's. A gang goes into the smallest domain that holds it.
  std::vector<std::string> topology{"topology.kubernetes.io/zone"};
  // HOST:PORT of the admission webhook; empty is none.
  std::string webhook;
  // The folder with its tls.crt and tls.key.
  std::string webhook_certificates;
  // Where the PodTemplates and the pods of Slurm's kinds of job are; empty is none.
  std::string batch_namespace;
  // Where the Secrets are that MultiKueueClusters name.
  std::string multikueue_namespace = "kueue-system";
  // Where batch jobs' pods, and other hosts, reach the controller.
  std::optional<os::Endpoint> address;
};

}  // namespace gangway::kube
