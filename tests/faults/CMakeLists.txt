# The daemons' own libraries, on a simulated machine: a function that stand_ins/ defines comes first to the
# linker, and so takes the place of the library's.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(fault_simulation ${sources})
target_include_directories(fault_simulation PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_precompile_headers(fault_simulation REUSE_FROM source_headers)
target_link_libraries(fault_simulation PRIVATE controller agent)
target_link_options(fault_simulation PRIVATE LINKER:--allow-multiple-definition)
set_target_properties(fault_simulation PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
# As one unit it compiles in a third of the time.
if(CMAKE_BUILD_TYPE STREQUAL "Release")
  set_target_properties(fault_simulation PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_compile_options(fault_simulation PRIVATE -O1)
endif()

add_test(NAME Faults.SeedsPassAndReachEveryCase COMMAND fault_simulation --seeds 1000 --expect-every-case)
add_test(NAME Faults.ACrashAtAnyCommitIsSurvived COMMAND fault_simulation --seeds 3 --every-commit)
add_test(NAME Faults.ASeedGivesTheSameTraceTwice COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/same-trace
                                                         $<TARGET_FILE:fault_simulation>)
