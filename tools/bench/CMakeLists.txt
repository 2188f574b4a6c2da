# cuFFT is loaded at run time, like the driver, so that the binary runs wherever a toolkit is installed.
find_library(HEDDLE_CUFFT_LIBRARY cufft HINTS ${HEDDLE_CUDA_ROOTS} PATH_SUFFIXES ${HEDDLE_CUDA_LIBRARY_SUFFIXES})
find_path(HEDDLE_CUFFT_INCLUDE_DIR cufft.h HINTS ${HEDDLE_CUDA_INCLUDE_DIR})
if(NOT HEDDLE_CUFFT_LIBRARY OR NOT HEDDLE_CUFFT_INCLUDE_DIR)
  message(STATUS "cuFFT was not found, so heddle-bench is left out")
  return()
endif()

file(READ suite.json main_suite)
file(READ extra.json extra_suite)
file(READ everyday.json everyday_suite)
file(READ jobs.json jobs_suite)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS suite.json extra.json everyday.json jobs.json)
file(CONFIGURE OUTPUT suite_texts.hpp @ONLY CONTENT [[
inline constexpr char kMainSuite[] = R"json(@main_suite@)json";
inline constexpr char kExtraSuite[] = R"json(@extra_suite@)json";
inline constexpr char kEverydaySuite[] = R"json(@everyday_suite@)json";
inline constexpr char kJobsSuite[] = R"json(@jobs_suite@)json";
]])

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(heddle-bench ${sources})
target_include_directories(heddle-bench SYSTEM PRIVATE ${HEDDLE_CUFFT_INCLUDE_DIR} ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(heddle-bench PRIVATE heddle_runtime heddle_refit CLI11::CLI11 ${CMAKE_DL_LIBS})
get_filename_component(cufft_folder ${HEDDLE_CUFFT_LIBRARY} DIRECTORY)
set_source_files_properties(cufft.cpp PROPERTIES COMPILE_DEFINITIONS HEDDLE_CUFFT_FOLDER="${cufft_folder}")
set_source_files_properties(exchanges.cpp PROPERTIES COMPILE_DEFINITIONS
                            HEDDLE_CUDA_INCLUDE_DIR="${HEDDLE_CUDA_INCLUDE_DIR}")
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)  # CLI11 is slow to optimise.
