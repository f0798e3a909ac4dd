# Precompiled headers spare each file their parsing. Quick builds go without, so
# that ccache can share objects between clones that build at the same moment, and a missing include shows.
if(CMAKE_BUILD_TYPE STREQUAL "Quick")
  set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)
elseif(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
endif()

# gangway_precompile(NAME HEADER...): a target whose headers others take with REUSE_FROM. They must have its
# optimisation level. fmt stays out, because spdlog's users compile it with other macros.
function(gangway_precompile name)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  target_link_libraries(${name} PRIVATE tl::expected)
  target_precompile_headers(${name} PRIVATE <algorithm> <array> <chrono> <functional> <map> <memory> <optional>
                            <set> <span> <string> <tl/expected.hpp> <unordered_map> <variant> <vector> ${ARGN})
endfunction()

gangway_precompile(source_headers)
# For the layers above the dialects, nearly all of whose files include these.
gangway_precompile(model_headers <base/text.h> <model/policy.h> <wire/calls.h> <wire/codec.h>)
target_include_directories(model_headers PRIVATE ${PROJECT_SOURCE_DIR}/src)
