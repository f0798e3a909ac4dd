#include <sys/stat.h>
#include <unistd.h>

#include "os/descriptor.h"
#include "pmi/companion.h"

int main(int argc, char** /*argv*/) {
  struct stat input{};
  if (argc != 1 || ::fstat(STDIN_FILENO, &input) != 0 || !S_ISSOCK(input.st_mode)) {
    gangway::os::write_all(
        STDERR_FILENO, "usage: gangway-pmi\nA node's keeper starts this program for a step that uses MPI.\n");
    return 2;
  }
  // libpmix's own thread is still running, and must not see its library taken down.
  ::_exit(gangway::pmi::run_companion(STDIN_FILENO));
}
