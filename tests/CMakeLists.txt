find_package(doctest REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp support/*.cpp)
add_executable(heddle-tests main.cpp ${sources})
target_link_libraries(heddle-tests PRIVATE heddle_cli doctest::doctest)
add_test(NAME heddle-tests COMMAND heddle-tests)
