# The drodetect command, and the programs that grcc generates from apps/*.grc.

# Each finds its package through ../lib/gr-drodetect, in the build tree and under any prefix. That
# folder holds a link to the package and nothing else, so it hides none of Python's own libraries.
set(USE_OWN_PACKAGE [[
own="$(dirname "$(readlink -f "$0")")/../lib/gr-drodetect"
export PYTHONPATH="$own${PYTHONPATH:+:$PYTHONPATH}"]])
file(CREATE_LINK ${BUILD_PYTHONPATH} ${PROJECT_BINARY_DIR}/lib/gr-drodetect SYMBOLIC)
get_filename_component(own ${CMAKE_INSTALL_BINDIR}/../lib/gr-drodetect/gnuradio ABSOLUTE
    BASE_DIR ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH own_to_package ${own} ${FULL_PACKAGE_DIR})
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/link)
file(CREATE_LINK ${own_to_package} ${PROJECT_BINARY_DIR}/link/drodetect SYMBOLIC)
install(DIRECTORY ${PROJECT_BINARY_DIR}/link/
    DESTINATION ${CMAKE_INSTALL_BINDIR}/../lib/gr-drodetect/gnuradio)

configure_file(cmake/drodetect.in bin/drodetect @ONLY)
configure_file(cmake/app_header.in app_header @ONLY)
install(PROGRAMS ${PROJECT_BINARY_DIR}/bin/drodetect TYPE BIN)

execute_process(COMMAND ${DRODETECT_PYTHON} -c "import gnuradio.grc"
    RESULT_VARIABLE companion_is_missing ERROR_QUIET)
if(companion_is_missing)
    message(STATUS "This GNU Radio has no Companion, so the apps are not generated")
    return()
endif()
find_program(GRCC grcc REQUIRED)
file(GLOB flowgraphs CONFIGURE_DEPENDS apps/*.grc)
file(GLOB block_definitions CONFIGURE_DEPENDS grc/*.block.yml)
set(programs ${flowgraphs})
list(TRANSFORM programs REPLACE ".*/(.*)\\.grc" "${PROJECT_BINARY_DIR}/apps/\\1.py")

add_custom_command(
    OUTPUT ${programs}
    COMMAND ${CMAKE_COMMAND} -E make_directory apps
    COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${BUILD_PYTHONPATH}
        GRC_BLOCKS_PATH=${PROJECT_SOURCE_DIR}/grc
        ${DRODETECT_PYTHON} ${GRCC} -o apps ${flowgraphs} > grcc.log
    COMMAND ${CMAKE_COMMAND} -DHEADER=app_header "-DPROGRAMS=${programs}"
        -P ${PROJECT_SOURCE_DIR}/cmake/PrependHeader.cmake
    VERBATIM
    DEPENDS ${flowgraphs} ${block_definitions} ${PROJECT_BINARY_DIR}/app_header
    COMMENT "Generating the apps from their flowgraphs (output in grcc.log)")
add_custom_target(apps ALL DEPENDS ${programs})
install(DIRECTORY ${PROJECT_BINARY_DIR}/apps/ TYPE BIN
    FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE
    PATTERN __pycache__ EXCLUDE)
