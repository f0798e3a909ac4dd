#pragma once

namespace gangway::cli {

int choose_main(int argc, char** argv);

}  // namespace gangway::cli
