# CPack runs this on the staged files, to put them as Debian wants them whatever prefix the build has.
set(usr ${CPACK_TEMPORARY_DIRECTORY}/usr)
set(doc ${usr}/share/doc/gangway)

set(pam ${usr}/lib/${CPACK_GANGWAY_ARCHITECTURE}/security)
if(EXISTS ${usr}/lib/security)
  file(MAKE_DIRECTORY ${pam})
  file(RENAME ${usr}/lib/security ${pam})
endif()

# Debian's zsh looks in site-functions only under /usr/local.
file(RENAME ${usr}/share/zsh/site-functions ${usr}/share/zsh/vendor-completions)

file(GLOB pages ${usr}/share/man/man1/*.1)
execute_process(COMMAND gzip -9n ${pages} COMMAND_ERROR_IS_FATAL ANY)
file(CREATE_LINK gangway.1.gz ${usr}/share/man/man1/gangwayd.1.gz SYMBOLIC)

file(REMOVE ${doc}/LICENSE)
set(sources ${CMAKE_CURRENT_LIST_DIR}/../deploy/packages)
configure_file(${sources}/lintian-overrides ${usr}/share/lintian/overrides/gangway COPYONLY)
configure_file(${sources}/copyright ${doc} COPYONLY)
# What is linked statically, or is all in headers.
foreach(package libc6-dev libstdc++6 libboost1.81-dev libfmt-dev libspdlog-dev libprotozero-dev libexpected-dev)
  if(EXISTS /usr/share/doc/${package}/copyright)
    configure_file(/usr/share/doc/${package}/copyright ${doc}/licences/${package}/copyright COPYONLY)
  else()
    message(WARNING "${package} has no copyright file here, so the package lacks that licence")
  endif()
endforeach()

# The builder's umask must not keep users out.
execute_process(COMMAND chmod -R u=rwX,go=rX ${usr} COMMAND_ERROR_IS_FATAL ANY)
