gangway_library(dashboard cli_native)

option(GANGWAY_DASHBOARD "Build the dashboard's page, which needs Node.js and npm's registry" ON)
if(NOT GANGWAY_DASHBOARD)
  return()
endif()

find_program(NPM npm REQUIRED)
set(web ${PROJECT_SOURCE_DIR}/web)
set(here ${CMAKE_CURRENT_BINARY_DIR})

# Installed here, so that a build writes nothing into the source tree.
set(manifests ${web}/package.json ${web}/package-lock.json)
add_custom_command(
  OUTPUT node_modules/.package-lock.json
  COMMAND ${CMAKE_COMMAND} -E copy ${manifests} .
  COMMAND ${NPM} ci --omit=dev --ignore-scripts --no-audit --no-fund --prefer-offline --loglevel=error
  DEPENDS ${manifests}
  COMMENT "Installing the dashboard's packages")

set(credit "/* Includes Preact, (c) Jason Miller, and uPlot, (c) Leon Sorokin, under the MIT licence. */")
file(GLOB_RECURSE page_sources CONFIGURE_DEPENDS ${web}/src/*)
set(page ${here}/page/index.html ${here}/page/app.js ${here}/page/app.css ${here}/page/icon.svg)
add_custom_command(
  OUTPUT ${page}
  COMMAND ${CMAKE_COMMAND} -E env NODE_PATH=${here}/node_modules
          node_modules/.bin/esbuild ${web}/src/app.tsx ${web}/src/index.html ${web}/src/icon.svg --outdir=page
          --bundle --minify "--banner:js=${credit}" --format=esm --target=es2022 --loader:.html=copy --loader:.svg=copy --log-level=warning
  DEPENDS ${here}/node_modules/.package-lock.json ${web}/tsconfig.json ${page_sources}
  COMMENT "Bundling the dashboard"
  VERBATIM)
add_custom_target(dashboard_page DEPENDS ${page})
add_dependencies(dashboard dashboard_page)

set_source_files_properties(assets.cpp PROPERTIES OBJECT_DEPENDS "${page}" COMPILE_OPTIONS "-Wa,-I${here}/page"
                                                  COMPILE_DEFINITIONS GANGWAY_DASHBOARD)
