gangway_library(choose config)

set(catalog ${PROJECT_SOURCE_DIR}/catalog)
set_source_files_properties(built_in.cpp PROPERTIES OBJECT_DEPENDS ${catalog}/schedulers.yaml
                                                    COMPILE_OPTIONS "-Wa,-I${catalog}" SKIP_PRECOMPILE_HEADERS ON)
