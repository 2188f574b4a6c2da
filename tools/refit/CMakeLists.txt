# Refitting is part of heddle-bench. It is a library so that the tests have it too, with or without cuFFT.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(heddle_refit STATIC ${sources})
target_link_libraries(heddle_refit PUBLIC heddle_generator heddle_cache nlohmann_json::nlohmann_json)
