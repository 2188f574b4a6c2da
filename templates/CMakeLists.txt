# The generator carries the text of these files, so that an installed library needs none of them.
file(GLOB templates CONFIGURE_DEPENDS *.cuh *.in)
add_custom_command(
  OUTPUT templates.cpp
  COMMAND ${CMAKE_COMMAND} "-DSOURCES=${templates}" -DOUTPUT=templates.cpp -P
          ${CMAKE_CURRENT_SOURCE_DIR}/Embed.cmake
  DEPENDS ${templates} Embed.cmake
  VERBATIM)
add_library(heddle_templates STATIC templates.cpp)
target_link_libraries(heddle_templates PUBLIC heddle_settings)
