# The build types Address (AddressSanitizer with UndefinedBehaviorSanitizer) and Thread. Each finding is a file in
# reports/, which scripts/sanitize looks for: a daemon that dies is started again, so a test may not notice.
set(CMAKE_CXX_FLAGS_ADDRESS "-Og -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS")
# Asio orders its memory by fences, of which g++ warns that ThreadSanitizer does not follow them.
set(CMAKE_CXX_FLAGS_THREAD "-Og -g1 -fsanitize=thread -Wno-tsan")

if(NOT CMAKE_BUILD_TYPE MATCHES "^(Address|Thread)$")
  set(static_program -static)
  return()
endif()

# A sanitizer needs the dynamic loader.
set(static_program "")

# The options are compiled in, since many of the programs are started with an environment that a job chose.
set(reports "log_path=${CMAKE_BINARY_DIR}/reports/report:log_exe_name=1")
file(CONFIGURE OUTPUT sanitizer_options.cpp CONTENT [[
extern "C" const char* __asan_default_options() { return "@reports@:quarantine_size_mb=16"; }
extern "C" const char* __ubsan_default_options() { return "@reports@:print_stacktrace=1"; }
extern "C" const char* __tsan_default_options() { return "@reports@:second_deadlock_stack=1:atexit_sleep_ms=0"; }
]] @ONLY)
add_library(sanitizer_options OBJECT ${CMAKE_BINARY_DIR}/sanitizer_options.cpp)
link_libraries($<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:$<TARGET_OBJECTS:sanitizer_options>>)
# As shared libraries, the two that Address has would not share the path of their reports.
add_link_options(-static-libasan -static-libubsan -static-libtsan)
