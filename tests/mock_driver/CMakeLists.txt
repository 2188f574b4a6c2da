# The mock as a driver library, for tests of whole programs: put its folder in LD_LIBRARY_PATH.
add_library(heddle_mock_driver SHARED library.cpp ../support/mock_cuda.cpp)
target_link_libraries(heddle_mock_driver PRIVATE heddle_runtime)
set_target_properties(heddle_mock_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1 UNITY_BUILD OFF
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/mock_driver)
