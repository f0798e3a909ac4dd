gangway_test(fuzz_test cli_slurm importer pmi)
file(GLOB targets CONFIGURE_DEPENDS targets/*.cpp)
target_sources(fuzz_test PRIVATE ${targets})
target_compile_definitions(fuzz_test PRIVATE GANGWAY_CORPUS="${CMAKE_CURRENT_SOURCE_DIR}/corpus")
