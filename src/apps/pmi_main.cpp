#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

#include "os/descriptor.h"
#include "os/paths.h"
#include "pmi/companion.h"

int main(int argc, char** /*argv*/) {
  struct stat input{};
  if (argc != 1 || ::fstat(STDIN_FILENO, &input) != 0 || !S_ISSOCK(input.st_mode)) {
    gangway::os::write_all(
        STDERR_FILENO, "usage: gangway-pmi\nA node's keeper starts this program for a step that uses MPI.\n");
    return 2;
  }
  // The portable packages bring a libpmix of their own, which cannot tell where they were unpacked.
  const std::string bundle = gangway::os::program_directory().value_or("") + "/../../lib/gangway";
  if (::access((bundle + "/lib/pmix").c_str(), F_OK) == 0) ::setenv("PMIX_PREFIX", bundle.c_str(), 1);
  // libpmix's own thread is still running, and must not see its library taken down.
  ::_exit(gangway::pmi::run_companion(STDIN_FILENO));
}
