# One small main per program.

# Static, because loading shared libraries would take longer than most commands do.
add_executable(gangway gangway_main.cpp)
target_link_libraries(gangway PRIVATE cli_map cli_native cli_compatibility container)
target_link_options(gangway PRIVATE ${static_program})

add_executable(gangwayd gangwayd_main.cpp)
target_link_libraries(gangwayd PRIVATE api cli_choose cli_host cli_import cli_lint cli_native cli_simulate controller agent)

add_executable(gangway-keeper keeper_main.cpp)
target_link_libraries(gangway-keeper PRIVATE keeper)
# Static, because each mapping of a shared library makes every fork slower.
target_link_options(gangway-keeper PRIVATE ${static_program})

add_executable(gangway-pmi pmi_main.cpp)
target_link_libraries(gangway-pmi PRIVATE pmi)

# The programs find one another by being in one directory, which `gangway up` puts first on PATH. Installed,
# it is a directory of their own, so that another scheduler's sbatch in bin/ is left alone.
set(home ${CMAKE_INSTALL_LIBEXECDIR}/gangway)
install(TARGETS gangway gangwayd gangway-keeper gangway-pmi DESTINATION ${home})

file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${CMAKE_CURRENT_BINARY_DIR}/links)
foreach(name sbatch srun salloc squeue sinfo scancel scontrol sacct sacctmgr sshare sprio sstat sreport seff
             qsub qstat qdel qhold qrls qalter qselect qsig qrerun qmove pbsnodes pbs_rsub pbs_rstat pbs_ralter
             pbs_rdel pbsdsh pbs_tmrsh tracejob)
  file(CREATE_LINK gangway ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name} SYMBOLIC)
  install(FILES ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name} DESTINATION ${home})
endforeach()

file(RELATIVE_PATH bin_to_home ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBEXECDIR}/gangway)
foreach(name gangway gangwayd)
  file(CREATE_LINK ${bin_to_home}/${name} ${CMAKE_CURRENT_BINARY_DIR}/links/${name} SYMBOLIC)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/links/${name} TYPE BIN)
endforeach()

# What scripts/build makes: everything but the tests.
add_custom_target(programs DEPENDS gangway gangwayd gangway-keeper gangway-pmi)
if(TARGET pam_gangway)
  add_dependencies(programs pam_gangway)
endif()

# Man pages and completions, which the commands make of their own option tables. That means running them.
if(NOT CMAKE_CROSSCOMPILING)
  set(share ${CMAKE_BINARY_DIR}/share)
  add_custom_command(OUTPUT ${share}/man/man1/gangway.1 COMMAND gangway manual ${share} DEPENDS gangway gangwayd
                     COMMENT "Writing man pages and completions")
  add_custom_target(manual ALL DEPENDS ${share}/man/man1/gangway.1)
  add_dependencies(programs manual)
  install(DIRECTORY ${share}/ TYPE DATA)
endif()
