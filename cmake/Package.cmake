# The Python package, with its models, flowgraphs and block definitions inside.
# In the build tree it is made of links, so an edit needs no rebuild.

file(GLOB package_entries CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/python/drodetect/*)
list(FILTER package_entries EXCLUDE REGEX "/(bindings|__pycache__)$")
foreach(folder apps grc models)
    list(APPEND package_entries ${PROJECT_SOURCE_DIR}/${folder})
endforeach()

file(MAKE_DIRECTORY ${BUILD_PYTHONPATH}/gnuradio/drodetect)
foreach(entry IN LISTS package_entries)
    get_filename_component(name ${entry} NAME)
    file(CREATE_LINK ${entry} ${BUILD_PYTHONPATH}/gnuradio/drodetect/${name} SYMBOLIC)
    if(IS_DIRECTORY ${entry})
        install(DIRECTORY ${entry} DESTINATION ${PACKAGE_DIR} PATTERN __pycache__ EXCLUDE)
    else()
        install(FILES ${entry} DESTINATION ${PACKAGE_DIR})
    endif()
endforeach()

install(DIRECTORY grc/ DESTINATION ${SHARE_DIR}/gnuradio/grc/blocks)
