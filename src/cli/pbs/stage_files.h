#pragma once

namespace gangway::pbs {

// The arguments are `staging_words`, "--" and the job's command. It ends as that command did.
int stage_files_main(int argc, char** argv);

}  // namespace gangway::pbs
