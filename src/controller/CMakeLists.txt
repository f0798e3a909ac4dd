gangway_library(controller cluster net store report directory hook config spdlog::spdlog)
