#pragma once

namespace gangway::api {

// `gangwayd http DIR CERTIFICATES`, with the descriptors that controller/http_process.h describes.
int server_main(int argc, char** argv);
// `gangwayd read-as`, through which the server reads a job's output with its owner's rights.
int read_as_main(int argc, char** argv);
// `gangwayd prepare-as`, through which it reads a script as sbatch or qsub would for that user.
int prepare_as_main(int argc, char** argv);

}  // namespace gangway::api
