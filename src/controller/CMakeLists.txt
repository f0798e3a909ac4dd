gangway_library(controller cluster net store config spdlog::spdlog)
