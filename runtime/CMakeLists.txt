# Cached recipes are filed under a hash of the generator, so that a changed generator never meets old output.
file(GLOB_RECURSE generator_sources CONFIGURE_DEPENDS ../generator/*.?pp ../generator/*.json ../templates/*.cuh
     ../templates/*.in)
add_custom_command(
  OUTPUT generator_hash.cpp
  COMMAND ${CMAKE_COMMAND} "-DSOURCES=${generator_sources}" -DOUTPUT=generator_hash.cpp -P
          ${PROJECT_SOURCE_DIR}/cmake/HashSources.cmake
  DEPENDS ${generator_sources} ${PROJECT_SOURCE_DIR}/cmake/HashSources.cmake
  VERBATIM)
# In a target of its own, it does not make the runtime wait for the generator to be compiled.
add_library(heddle_generator_hash OBJECT generator_hash.cpp)

# Unoptimised, the simulator is too slow to test with. Its storage holds values of different types in turn.
file(GLOB simulator_sources CONFIGURE_DEPENDS simulator/*.cpp)
add_library(heddle_simulator OBJECT ${simulator_sources})
target_link_libraries(heddle_simulator PRIVATE heddle_settings)
target_compile_options(heddle_simulator PRIVATE -O2 -ftree-vectorize -fno-math-errno -fno-strict-aliasing)

# The whole library, internals included, for the tools and the tests.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM sources ${simulator_sources})
add_library(heddle_runtime STATIC ${sources} $<TARGET_OBJECTS:heddle_generator_hash>
                                  $<TARGET_OBJECTS:heddle_simulator>)
target_link_libraries(heddle_runtime PUBLIC heddle_generator heddle_cache heddle_cuda_headers
                                     PRIVATE nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
set_source_files_properties(compile/nvrtc_file.cpp PROPERTIES COMPILE_DEFINITIONS
                            HEDDLE_NVRTC_LIBRARY_DIR="${HEDDLE_NVRTC_LIBRARY_DIR}")
set_source_files_properties(api/c.cpp PROPERTIES COMPILE_DEFINITIONS HEDDLE_VERSION="${PROJECT_VERSION}")

# What users link: the same objects, exporting the public API alone.
add_library(heddle_shared SHARED $<TARGET_OBJECTS:heddle_runtime>)
add_library(heddle::heddle ALIAS heddle_shared)
set_target_properties(heddle_shared PROPERTIES OUTPUT_NAME heddle EXPORT_NAME heddle LINKER_LANGUAGE CXX
                      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_link_libraries(heddle_shared PRIVATE heddle_runtime)
# It is never unloaded, since the driver calls back into it when a graph that captured a plan goes.
target_link_options(heddle_shared PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                                          LINKER:--gc-sections LINKER:-z,nodelete)
target_include_directories(heddle_shared INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(heddle_shared INTERFACE cxx_std_20)
