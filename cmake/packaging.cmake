# The .deb. scripts/package runs CPack, and also makes the portable packages, which do not use it.

# These are inside the dashboard's page.
if(GANGWAY_DASHBOARD)
  foreach(package preact uplot)
    install(FILES ${CMAKE_BINARY_DIR}/src/dashboard/node_modules/${package}/LICENSE
            DESTINATION ${CMAKE_INSTALL_DOCDIR}/licences/${package})
  endforeach()
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE
                                                WORLD_READ WORLD_EXECUTE)
set(CPACK_PACKAGE_CONTACT "The Gangway contributors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "batch scheduler that runs Slurm and PBS scripts")
set(CPACK_PACKAGE_DESCRIPTION_FILE ${PROJECT_SOURCE_DIR}/deploy/packages/description)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian_layout.cmake)
set(CPACK_GANGWAY_ARCHITECTURE ${CMAKE_LIBRARY_ARCHITECTURE})

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ca-certificates, tzdata")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/deploy/packages/postinst
                                       ${PROJECT_SOURCE_DIR}/deploy/packages/prerm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
