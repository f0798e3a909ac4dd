# sshd loads it, so it links none of the other folders, whose code is not position-independent.
find_path(PAM_INCLUDE_DIR security/pam_modules.h)
find_library(PAM_LIBRARY pam)
if(NOT PAM_INCLUDE_DIR OR NOT PAM_LIBRARY)
  message(WARNING "pam_gangway.so is left out, since PAM's headers are missing")
  return()
endif()

add_library(pam_gangway MODULE pam_gangway.cpp)
target_include_directories(pam_gangway PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(pam_gangway PRIVATE ${PAM_LIBRARY})
target_link_options(pam_gangway PRIVATE -Wl,-z,defs)
# sshd has no sanitizer's runtime, and could not load a module that needs one.
target_compile_options(pam_gangway PRIVATE -fno-sanitize=all)
target_link_options(pam_gangway PRIVATE -fno-sanitize=all)
set_target_properties(pam_gangway PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib)

set(GANGWAY_PAM_DIR ${CMAKE_INSTALL_LIBDIR}/security CACHE STRING "Where pam_gangway.so is installed")
install(TARGETS pam_gangway DESTINATION ${GANGWAY_PAM_DIR})
