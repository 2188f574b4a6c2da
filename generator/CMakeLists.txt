# The generator does no I/O, so it carries the text of the cost model's weights.
file(GLOB weights CONFIGURE_DEPENDS choice/weights/*.json)
add_custom_command(
  OUTPUT embedded_weights.cpp
  COMMAND ${CMAKE_COMMAND} "-DSOURCES=${weights}" -DOUTPUT=embedded_weights.cpp -DHEADER=generator/choice/weights.hpp
          -DFUNCTION=heddle::embedded_weights -P ${PROJECT_SOURCE_DIR}/cmake/EmbedFiles.cmake
  DEPENDS ${weights} ${PROJECT_SOURCE_DIR}/cmake/EmbedFiles.cmake
  VERBATIM)
# The linter passes over a unit that has a generated source.
set_source_files_properties(embedded_weights.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(heddle_generator STATIC ${sources} embedded_weights.cpp)
target_link_libraries(heddle_generator PUBLIC heddle_settings PRIVATE heddle_templates nlohmann_json::nlohmann_json)
