#pragma once

namespace gangway::cli {

int shell_main(int argc, char** argv);

}  // namespace gangway::cli
