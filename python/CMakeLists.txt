# The extension module. The build folder gets a whole package too, so PYTHONPATH=BUILD/python needs no pip.
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
set(unity ${CMAKE_UNITY_BUILD})
set(CMAKE_UNITY_BUILD OFF)  # For nanobind's own library.
nanobind_add_module(heddle_python NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(heddle_python PRIVATE heddle_cli)
target_link_options(heddle_python PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(heddle_python PROPERTIES OUTPUT_NAME _native UNITY_BUILD "${unity}" INSTALL_RPATH_USE_LINK_PATH ON
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/heddle)
install(TARGETS heddle_python LIBRARY DESTINATION heddle COMPONENT python EXCLUDE_FROM_ALL)

file(GLOB_RECURSE package_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} heddle/*.py heddle/*.pyi heddle/py.typed)
foreach(file IN LISTS package_files)
  configure_file(${file} ${file} COPYONLY)
endforeach()
