file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(heddle_cache STATIC ${sources})
target_link_libraries(heddle_cache PUBLIC heddle_settings Threads::Threads)
