file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(heddle_generator STATIC ${sources})
target_link_libraries(heddle_generator PUBLIC heddle_settings PRIVATE heddle_templates nlohmann_json::nlohmann_json)
