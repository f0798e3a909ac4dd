# The program that scripts/fuzz runs.
add_compile_options(-gline-tables-only -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
                    -D_GLIBCXX_ASSERTIONS -w)
add_link_options(-fsanitize=fuzzer,address,undefined)

# Instrumented code compiles slowly, so it has only what the targets reach. The linker names what is missing.
file(GLOB sources CONFIGURE_DEPENDS tests/fuzz/targets/*.cpp src/config/*.cpp src/importer/*/*.cpp)
macro(take folder)
  foreach(name ${ARGN})
    list(APPEND sources src/${folder}/${name}.cpp)
  endforeach()
endmacro()
take(base environment_block fmt_instances host_list index_set result rows spelling spoken text unit_syntax)
take(model access dependency job job_filter member_clusters period policy_check policy_syntax program quota request
     reservation resources)
take(sched constraint)
take(os descriptor endpoint files local_zone paths)
take(wire agent_messages answers calls frame keeper_messages opening pmi_messages stream_messages)
take(dialect/slurm binding_syntax dependency_syntax directives display export_syntax file_pattern foreign_directives
     look_alikes memory_syntax multi_prog policy_values resource_syntax signal_names time_syntax)
take(dialect/pbs job_files refusal request resources staging syntax values)
take(pmi pmi_server pmi_syntax)
take(sim accounting log_file openb swf workload)
take(importer ledger policy_text site)
take(cli common/json common/table common/terminal slurm/listing_format)

add_executable(fuzzer ${sources})
target_include_directories(fuzzer PRIVATE src tests)
target_link_libraries(fuzzer PRIVATE tl::expected yaml-cpp ZLIB::ZLIB ${BOOST_JSON_LIBRARY})
set_target_properties(fuzzer PROPERTIES DISABLE_PRECOMPILE_HEADERS OFF)
target_precompile_headers(fuzzer PRIVATE <algorithm> <array> <chrono> <functional> <map> <memory> <optional> <set>
                          <span> <string> <tl/expected.hpp> <unordered_map> <variant> <vector>)
