# The drodetect command, and the programs that grcc generates from apps/*.grc.

configure_file(cmake/drodetect.in bin/drodetect @ONLY)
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
    DEPENDS ${flowgraphs} ${block_definitions}
    COMMENT "Generating the apps from their flowgraphs (output in grcc.log)")
add_custom_target(apps ALL DEPENDS ${programs})
install(DIRECTORY ${PROJECT_BINARY_DIR}/apps/ TYPE BIN USE_SOURCE_PERMISSIONS
    PATTERN __pycache__ EXCLUDE)
