#pragma once

namespace gangway::cli {

// `gangway simulate`. It lives in gangwayd, which has the scheduler and reads YAML.
int simulate_main(int argc, char** argv);

}  // namespace gangway::cli
