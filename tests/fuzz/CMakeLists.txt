# One libFuzzer program, fuzz-NAME, for each NAME_fuzz.cpp.
file(GLOB targets CONFIGURE_DEPENDS *_fuzz.cpp)
foreach(source IN LISTS targets)
  string(REGEX REPLACE ".*/(.*)_fuzz.cpp" "fuzz-\\1" name ${source})
  add_executable(${name} entry.cpp ${source})
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  target_link_libraries(${name} PRIVATE heddle_cli)
endforeach()
