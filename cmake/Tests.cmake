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

# The C++ unit tests, lib/qa_*.cc, are one program. It is built when the tests are run.
find_package(Boost QUIET COMPONENTS unit_test_framework)
if(TARGET Boost::unit_test_framework)
    find_package(FFTW3f REQUIRED)
    file(GLOB cpp_test_files CONFIGURE_DEPENDS lib/qa_*.cc)
    # From the library's objects, as it hides the classes under test.
    add_executable(qa_cpp EXCLUDE_FROM_ALL ${cpp_test_files} $<TARGET_OBJECTS:gnuradio-drodetect>)
    target_include_directories(qa_cpp PRIVATE include)
    target_compile_options(qa_cpp PRIVATE -O1)
    target_link_libraries(qa_cpp PRIVATE
        Boost::unit_test_framework $<TARGET_PROPERTY:gnuradio-drodetect,LINK_LIBRARIES>)
    add_test(NAME qa_cpp_build COMMAND ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} -t qa_cpp)
    add_test(NAME qa_cpp COMMAND qa_cpp)
    set_tests_properties(qa_cpp_build PROPERTIES FIXTURES_SETUP cpp)
    set_tests_properties(qa_cpp PROPERTIES FIXTURES_REQUIRED cpp)
endif()
