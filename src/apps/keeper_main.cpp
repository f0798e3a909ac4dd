#include <unistd.h>

#include "keeper/keeper.h"
#include "os/descriptor.h"

int main(int argc, char** argv) {
  if (argc != 3 || argv[1][0] != '/') {
    gangway::os::write_all(
        STDERR_FILENO,
        "usage: gangway-keeper /CLUSTER/DIRECTORY NODE\nA node's agent starts this program by itself.\n");
    return 2;
  }
  return gangway::keeper::run({{argv[1]}, argv[2]});
}
