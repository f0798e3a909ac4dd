add_executable(gangway-scale scale.cpp)
target_link_libraries(gangway-scale PRIVATE sim os)
set_target_properties(gangway-scale PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(gangway-swarm swarm.cpp)
target_link_libraries(gangway-swarm PRIVATE cli_host)
set_target_properties(gangway-swarm PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(gangway-fill fill.cpp)
target_link_libraries(gangway-fill PRIVATE store)
set_target_properties(gangway-fill PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
