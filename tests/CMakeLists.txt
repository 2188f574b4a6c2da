find_package(doctest REQUIRED)
# FFTW checks the reference. Linked statically, it lets the tests run on a machine that lacks it.
find_path(HEDDLE_FFTW_INCLUDE_DIR fftw3.h REQUIRED)
find_library(HEDDLE_FFTW_LIBRARY NAMES libfftw3l.a fftw3l REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp support/*.cpp)
add_executable(heddle-tests main.cpp ${sources})
target_link_libraries(heddle-tests PRIVATE heddle_cli heddle_refit doctest::doctest nlohmann_json::nlohmann_json
                                           ${HEDDLE_FFTW_LIBRARY})
target_include_directories(heddle-tests SYSTEM PRIVATE ${HEDDLE_FFTW_INCLUDE_DIR})
target_compile_options(heddle-tests PRIVATE $<$<CONFIG:Release>:-Og>)  # Their time is spent in the library.
add_test(NAME heddle-tests COMMAND heddle-tests)

# Only for the linter, which must know how to compile it.
add_library(heddle_sense_example OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/gradients/sense.cpp)
target_link_libraries(heddle_sense_example PRIVATE heddle_settings heddle_cuda_headers)
