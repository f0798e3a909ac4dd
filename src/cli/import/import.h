#pragma once

namespace gangway::cli {

// argv[0] is "import".
int import_main(int argc, char** argv);

}  // namespace gangway::cli
