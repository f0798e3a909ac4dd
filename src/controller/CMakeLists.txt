gangway_library(controller cluster net store report config spdlog::spdlog)
