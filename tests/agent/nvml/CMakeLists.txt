add_library(nvml_stand_in SHARED stand_in.cpp)
set_target_properties(nvml_stand_in PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1
                                               LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests/nvml)
# The sanitizers' runtime is linked into the programs, where a library that is loaded later cannot find it.
target_compile_options(nvml_stand_in PRIVATE -fno-sanitize=all)
target_link_options(nvml_stand_in PRIVATE -fno-sanitize=all)
