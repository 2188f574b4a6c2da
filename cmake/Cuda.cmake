# Finds what the library needs of the CUDA Toolkit: two headers to build, and where NVRTC is likely to lie at
# run time. FindCUDAToolkit is not used, since it insists on nvcc.
#
# Defines the target heddle_cuda_headers, and HEDDLE_CUDA_ROOTS and HEDDLE_CUDA_LIBRARY_SUFFIXES with which to
# look for other parts of the toolkit.

find_program(HEDDLE_NVCC nvcc)
set(HEDDLE_CUDA_ROOTS ${CUDAToolkit_ROOT} $ENV{CUDAToolkit_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH})
if(HEDDLE_NVCC)
  file(REAL_PATH ${HEDDLE_NVCC} nvcc)
  get_filename_component(root ${nvcc}/../.. ABSOLUTE)
  list(APPEND HEDDLE_CUDA_ROOTS ${root})
endif()
# The last is where tools/setup puts what it fetches.
list(APPEND HEDDLE_CUDA_ROOTS /usr/local/cuda /opt/cuda $ENV{CONDA_PREFIX} ${PROJECT_SOURCE_DIR}/.deps/cuda)

set(platforms targets/${CMAKE_SYSTEM_PROCESSOR}-linux targets/sbsa-linux)
list(TRANSFORM platforms APPEND /include OUTPUT_VARIABLE include_suffixes)
list(TRANSFORM platforms APPEND /lib OUTPUT_VARIABLE HEDDLE_CUDA_LIBRARY_SUFFIXES)
list(APPEND include_suffixes nvidia/cu13/include)  # Under the packages that pip has put in a build's environment.
list(PREPEND HEDDLE_CUDA_LIBRARY_SUFFIXES lib64 lib)

find_path(HEDDLE_CUDA_INCLUDE_DIR cuda.h HINTS ${HEDDLE_CUDA_ROOTS} PATH_SUFFIXES include ${include_suffixes})
find_path(HEDDLE_NVRTC_INCLUDE_DIR nvrtc.h HINTS ${HEDDLE_CUDA_ROOTS} PATH_SUFFIXES include ${include_suffixes})
find_path(HEDDLE_NVRTC_LIBRARY_DIR NAMES libnvrtc.so.13 libnvrtc.so.12 HINTS ${HEDDLE_CUDA_ROOTS}
          PATH_SUFFIXES ${HEDDLE_CUDA_LIBRARY_SUFFIXES})
if(NOT HEDDLE_CUDA_INCLUDE_DIR OR NOT HEDDLE_NVRTC_INCLUDE_DIR)
  message(FATAL_ERROR "Heddle needs cuda.h and nvrtc.h, of CUDA 12 or later. Install the CUDA Toolkit, or "
                      "conda-forge's cuda-nvrtc-dev and cuda-cudart-dev, and pass -DCUDAToolkit_ROOT=FOLDER.")
endif()

add_library(heddle_cuda_headers INTERFACE)
target_include_directories(heddle_cuda_headers SYSTEM INTERFACE ${HEDDLE_CUDA_INCLUDE_DIR}
                                                                ${HEDDLE_NVRTC_INCLUDE_DIR})
