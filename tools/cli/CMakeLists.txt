# All of the tool but its main function, so that the tests can call it.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.cpp)
add_library(heddle_cli STATIC ${sources})
target_link_libraries(heddle_cli PUBLIC heddle_runtime PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_DEFINITIONS HEDDLE_VERSION="${PROJECT_VERSION}"
                            COMPILE_OPTIONS -O0)  # It runs once, and CLI11 is slow to optimise.

file(READ explain/page.html page)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS explain/page.html)
file(CONFIGURE OUTPUT explain_page.hpp @ONLY CONTENT [[
inline constexpr char kExplainPage[] = R"html(@page@)html";
]])
target_include_directories(heddle_cli SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

if(HEDDLE_BUILD_TOOLS)
  add_executable(heddle main.cpp)
  add_executable(heddle::tool ALIAS heddle)
  set_target_properties(heddle PROPERTIES EXPORT_NAME tool)
  target_link_libraries(heddle PRIVATE heddle_cli)
endif()
