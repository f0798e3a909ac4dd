gangway_library(base tl::expected)
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS GANGWAY_VERSION="${PROJECT_VERSION}")
