# The target gpu-check packs the GPU tests and benchmarks, ready built, for a machine that has a GPU and the CUDA
# toolkit and nothing else.
if(NOT TARGET manyfit_cuda_tests OR NOT TARGET manyfit_gpu_bench)
  add_custom_target(gpu-check
    COMMAND ${CMAKE_COMMAND} -E echo "gpu-check needs nvcc and the options MANYFIT_CUDA, MANYFIT_TESTS and MANYFIT_BENCH"
    COMMAND ${CMAKE_COMMAND} -E false)
  return()
endif()

set(bundle manyfit-gpu-check)
add_custom_target(gpu-check
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${bundle}
  COMMAND ${CMAKE_COMMAND} -E make_directory ${bundle}/bin ${bundle}/lib
  COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/run ${PROJECT_SOURCE_DIR}/bench/gpu_peers.py ${bundle}
  COMMAND ${CMAKE_COMMAND} -E copy
    $<TARGET_FILE:manyfit_tests> $<TARGET_FILE:manyfit_cuda_tests> $<TARGET_FILE:manyfit_gpu_bench> ${bundle}/bin
  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_SONAME_FILE:manyfit> $<TARGET_FILE:manyfit_cuda> ${bundle}/lib
  COMMAND ${CMAKE_COMMAND} -E tar czf ${bundle}.tar.gz ${bundle}
  COMMAND ${CMAKE_COMMAND} -E echo "Packed ${PROJECT_BINARY_DIR}/${bundle}.tar.gz. Unpack it beside a GPU and run ${bundle}/run."
  WORKING_DIRECTORY ${PROJECT_BINARY_DIR}
  VERBATIM)
add_dependencies(gpu-check manyfit_tests manyfit_cuda_tests manyfit_gpu_bench)
