add_executable(planted_fault EXCLUDE_FROM_ALL planted_fault.cpp)
target_link_libraries(planted_fault PRIVATE Threads::Threads)
set_target_properties(planted_fault PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
