#pragma once

namespace gangway::cli {

int try_hook_main(int argc, char** argv);

}  // namespace gangway::cli
