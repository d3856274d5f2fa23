# One ctest test for each qa_*.py under tests, run against the build tree.

enable_testing()
file(GLOB_RECURSE test_files CONFIGURE_DEPENDS tests/qa_*.py)
foreach(test_file IN LISTS test_files)
    get_filename_component(name ${test_file} NAME_WE)
    add_test(NAME ${name}
        COMMAND ${DRODETECT_PYTHON} -m pytest -q -p no:cacheprovider ${test_file}
        WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT PYTHONPATH=${BUILD_PYTHONPATH})
endforeach()
