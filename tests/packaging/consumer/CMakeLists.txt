# A project that uses Heddle as any other would: installed, or fetched from HEDDLE_GIT_URL.
cmake_minimum_required(VERSION 3.22)
project(consumer C CXX)

if(HEDDLE_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(heddle GIT_REPOSITORY ${HEDDLE_GIT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(heddle)
else()
  find_package(heddle 0.1 REQUIRED)
  add_executable(embedded plan.cpp)
  target_link_libraries(embedded PRIVATE heddle::heddle)
  heddle_embed_bundle(embedded SPECS fft.json ARCH sm_90 SET n=16,64)
endif()

add_executable(plan plan.cpp)
target_link_libraries(plan PRIVATE heddle::heddle)
