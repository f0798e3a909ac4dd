# Debian keeps libpmix in a folder of its own.
set(pmix_home /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/pmix2)
find_path(PMIX_INCLUDE_DIR pmix_server.h HINTS ${pmix_home}/include REQUIRED)
find_library(PMIX_LIBRARY pmix REQUIRED)

gangway_library(pmi client ${PMIX_LIBRARY} Threads::Threads)
target_include_directories(pmi SYSTEM PRIVATE ${PMIX_INCLUDE_DIR})
