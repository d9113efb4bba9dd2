# The GPU back ends: a module that the library loads on first use, so that it starts on machines without CUDA.
if(NOT MANYFIT_CUDA)
  return()
endif()
find_program(CMAKE_CUDA_COMPILER nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin)
if(NOT CMAKE_CUDA_COMPILER)
  message(STATUS "nvcc was not found, so the GPU back ends are left out")
  return()
endif()

# Machine code for Ampere, Ada and Hopper, and PTX that the driver compiles for later cards.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES 80 90)
endif()
set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)
enable_language(CUDA)
find_package(CUDAToolkit 12.0 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp *.cu)
add_library(manyfit_cuda MODULE ${sources} ../cpu/thread_pool.cpp)
target_link_libraries(manyfit_cuda PRIVATE manyfit_settings Threads::Threads CUDA::cudart CUDA::cublas CUDA::cusolver)

# CMake 3.25.1 does not know that nvcc speaks C++20, so the flag is given by hand.
set(nvcc_flags -std=c++20 --fmad=false --expt-relaxed-constexpr -lineinfo -Xfatbin=-compress-all
  -Xcompiler=-Wall,-Wextra,-ffp-contract=off)
if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12.8)
  list(APPEND nvcc_flags --compress-mode=size)
endif()
if(MANYFIT_WERROR)
  list(APPEND nvcc_flags -Werror=all-warnings)
endif()
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION "")
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION "")
list(APPEND CMAKE_CUDA_COMPILE_FEATURES cuda_std_20)
target_compile_options(manyfit_cuda PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${nvcc_flags}>")
target_link_options(manyfit_cuda PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:--no-undefined)
set_target_properties(manyfit_cuda PROPERTIES
  CUDA_STANDARD 20 CUDA_VISIBILITY_PRESET hidden INSTALL_RPATH_USE_LINK_PATH ON)
