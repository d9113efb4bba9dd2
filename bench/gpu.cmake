if(NOT TARGET manyfit_cuda)
  return()
endif()
find_package(CUDAToolkit REQUIRED)

add_executable(manyfit_gpu_bench ${CMAKE_CURRENT_LIST_DIR}/gpu_bench.cpp)
target_link_libraries(manyfit_gpu_bench PRIVATE manyfit manyfit_settings Threads::Threads CUDA::cudart)
set_target_properties(manyfit_gpu_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_dependencies(manyfit_gpu_bench manyfit_cuda)
