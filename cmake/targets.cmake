# gangway_library(NAME DEPENDENCY...): the sources in this folder and below it, as one library.
function(gangway_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${name} PUBLIC ${ARGN})
  target_precompile_headers(${name} REUSE_FROM ${layer_headers})
endfunction()

# gangway_compile_whole(NAME): an optimised build compiles the library as one unit. The core's time is spread over
# small functions in many files, which can then be inlined.
function(gangway_compile_whole name)
  if(CMAKE_BUILD_TYPE STREQUAL "Release")
    set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
    target_compile_options(${name} PRIVATE --param=inline-unit-growth=100 --param=max-inline-insns-auto=40)
  endif()
endfunction()

# gangway_test(NAME DEPENDENCY...): the sources in this folder, as one GoogleTest program.
function(gangway_test name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name} ${sources})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  # Test bodies gain nothing from optimisation and take twice as long to compile with it.
  target_compile_options(${name} PRIVATE -O0)
  target_precompile_headers(${name} REUSE_FROM test_headers)
  target_link_libraries(${name} PRIVATE ${ARGN} GTest::gmock GTest::gtest_main)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST)
endfunction()
