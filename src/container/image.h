#pragma once

#include <string>

#include "container/request.h"

namespace gangway::container {

// An image in a form that its runtime starts at once.
struct ReadyImage {
  Runtime runtime = Runtime::Apptainer;
  // A path, or the name of an image in Podman's store.
  std::string source;
  bool is_directory = false;
  // A bare file system, which by enroot's custom has its variables in /etc/environment.
  bool is_bare = false;
};

// Fetches or unpacks what is needed into `store`, once for all of the job's tasks on the node.
Result<ReadyImage> prepare_image(const Request& request, const std::string& store);

}  // namespace gangway::container
