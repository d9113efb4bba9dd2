cmake_minimum_required(VERSION 3.25)
project(manyfit VERSION 0.1.0 DESCRIPTION "Very many regressions at once" LANGUAGES CXX)

option(MANYFIT_CUDA "Build the GPU back ends where nvcc is found" ON)
option(MANYFIT_PYTHON "Build the Python extension" OFF)
option(MANYFIT_TESTS "Build the tests" OFF)
option(MANYFIT_BENCH "Build the benchmarks" OFF)
option(MANYFIT_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
# The library finds the CUDA module beside itself.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

find_package(Threads REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(Boost 1.74 REQUIRED)

# What every source file of the project is compiled with. Contraction would give SIMD lanes and scalars different bits.
add_library(manyfit_settings INTERFACE)
target_include_directories(manyfit_settings INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_compile_options(manyfit_settings INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-ffp-contract=off;-fno-math-errno;$<$<BOOL:${MANYFIT_WERROR}>:-Werror>>")

add_subdirectory(kernels)
add_subdirectory(host)

if(MANYFIT_PYTHON)
  add_subdirectory(host/python)
endif()
if(MANYFIT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(MANYFIT_BENCH)
  add_subdirectory(bench)
endif()
add_subdirectory(cmake/gpu-check)
