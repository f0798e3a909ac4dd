gangway_library(sim cluster dialect_slurm ZLIB::ZLIB)
