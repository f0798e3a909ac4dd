# The files that hold wire tables, compiled once more so that each GANGWAY_CODEC also enters a catalogue.
file(GLOB tables CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/wire/*.cpp)
add_library(catalogued_tables OBJECT ${tables} ${PROJECT_SOURCE_DIR}/src/cli/map/messages.cpp)
target_precompile_headers(catalogued_tables PRIVATE catalogue.h)
set_target_properties(catalogued_tables PROPERTIES EXPORT_COMPILE_COMMANDS OFF DISABLE_PRECOMPILE_HEADERS OFF)

add_executable(formats formats.cpp)
set_target_properties(formats PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(formats PRIVATE catalogued_tables)
foreach(target catalogued_tables formats)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_options(${target} PRIVATE -O0)
  target_link_libraries(${target} PRIVATE config)
endforeach()

file(GLOB recordings CONFIGURE_DEPENDS */messages.txt)
foreach(recording IN LISTS recordings)
  cmake_path(GET recording PARENT_PATH folder)
  cmake_path(GET folder FILENAME release)
  add_test(NAME Formats.MessagesOf${release}MeanTheSame WORKING_DIRECTORY ${folder}
           COMMAND sh -c [["$0" reread messages.txt | diff -u messages.txt -]] $<TARGET_FILE:formats>)
  add_test(NAME Formats.ConfigurationOf${release}MeansTheSame WORKING_DIRECTORY ${folder}
           COMMAND sh -c [[TZ=UTC "$0" policy gangway.yaml | diff -u policy.txt -]] $<TARGET_FILE:formats>)
endforeach()
