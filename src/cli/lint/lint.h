#pragma once

namespace gangway::cli {

// argv[0] is "lint".
int lint_main(int argc, char** argv);

}  // namespace gangway::cli
