# The generator carries the text of these files, so that an installed library needs none of them.
file(GLOB templates CONFIGURE_DEPENDS *.cuh *.in)
add_custom_command(
  OUTPUT templates.cpp
  COMMAND ${CMAKE_COMMAND} "-DSOURCES=${templates}" -DOUTPUT=templates.cpp -DHEADER=templates/templates.hpp
          -DFUNCTION=heddle::templates::text -P ${PROJECT_SOURCE_DIR}/cmake/EmbedFiles.cmake
  DEPENDS ${templates} ${PROJECT_SOURCE_DIR}/cmake/EmbedFiles.cmake
  VERBATIM)
add_library(heddle_templates STATIC templates.cpp)
target_link_libraries(heddle_templates PUBLIC heddle_settings)
