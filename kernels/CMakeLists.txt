file(GLOB sources CONFIGURE_DEPENDS cpu/*.cpp eigen/*.cpp)
add_library(manyfit_kernels STATIC ${sources})
target_link_libraries(manyfit_kernels PUBLIC manyfit_settings Threads::Threads PRIVATE Eigen3::Eigen)

include(${PROJECT_SOURCE_DIR}/cmake/simd_objects.cmake)
manyfit_add_simd_object(manyfit_kernels baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2 -mavx2 -mfma -mbmi2 -mpopcnt)
  manyfit_add_simd_object(manyfit_kernels avx2 ${avx2})
  manyfit_add_simd_object(manyfit_kernels avx512 ${avx2} -mavx512f -mavx512dq -mavx512vl -mavx512bw)
  target_link_libraries(manyfit_kernels PRIVATE mvec)
endif()

add_subdirectory(cuda)
