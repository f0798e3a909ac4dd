cmake_minimum_required(VERSION 3.25)
project(gangway VERSION 0.1.0 LANGUAGES CXX)

include(cmake/toolchain.cmake)
include(cmake/sanitizers.cmake)
include(cmake/dependencies.cmake)
include(cmake/precompiled.cmake)
include(cmake/targets.cmake)
include(GNUInstallDirs)

option(GANGWAY_FUZZER "Build the fuzzer and nothing else; it needs clang" OFF)
if(GANGWAY_FUZZER)
  include(tests/fuzz/fuzzer.cmake)
  return()
endif()

add_subdirectory(src)
add_subdirectory(bench)

find_package(GTest QUIET)
option(GANGWAY_TESTS "Build the tests, which need GoogleTest" ${GTest_FOUND})
if(GANGWAY_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

install(FILES LICENSE README.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC USE_SOURCE_PERMISSIONS)
install(DIRECTORY deploy/ TYPE DOC USE_SOURCE_PERMISSIONS PATTERN packages EXCLUDE)

include(cmake/packaging.cmake)
