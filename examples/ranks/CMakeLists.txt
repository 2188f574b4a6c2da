set(hints HINTS ${HEDDLE_CUDA_ROOTS} PATH_SUFFIXES ${HEDDLE_CUDA_LIBRARY_SUFFIXES})
find_library(HEDDLE_NCCL_LIBRARY nccl ${hints})
find_library(HEDDLE_CUDART_LIBRARY cudart ${hints})
find_path(HEDDLE_NCCL_INCLUDE_DIR nccl.h HINTS ${HEDDLE_CUDA_INCLUDE_DIR})
if(NOT HEDDLE_NCCL_LIBRARY OR NOT HEDDLE_CUDART_LIBRARY OR NOT HEDDLE_NCCL_INCLUDE_DIR)
  message(STATUS "NCCL was not found, so heddle-poisson is left out")
  return()
endif()

add_executable(heddle-poisson poisson.cpp)
target_include_directories(heddle-poisson SYSTEM PRIVATE ${HEDDLE_NCCL_INCLUDE_DIR})
target_link_libraries(heddle-poisson PRIVATE heddle::heddle heddle_settings heddle_cuda_headers nlohmann_json::nlohmann_json
                                             ${HEDDLE_NCCL_LIBRARY} ${HEDDLE_CUDART_LIBRARY})
