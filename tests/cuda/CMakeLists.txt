# Tests that call CUDA themselves. The suites in the folder above cover the GPU back ends' answers.
if(NOT TARGET manyfit_cuda)
  return()
endif()
find_package(CUDAToolkit REQUIRED)

file(GLOB suites CONFIGURE_DEPENDS *.cpp)
add_executable(manyfit_cuda_tests ${suites})
target_link_libraries(manyfit_cuda_tests PRIVATE manyfit_test_support GTest::gtest_main CUDA::cudart)
target_compile_options(manyfit_cuda_tests PRIVATE -O0)
set_target_properties(manyfit_cuda_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_dependencies(manyfit_cuda_tests manyfit_cuda)

add_test(NAME gpu_runtime COMMAND manyfit_cuda_tests --gtest_brief=1)
# One test fills the card.
set_tests_properties(gpu_runtime PROPERTIES LABELS gpu TIMEOUT 600 RUN_SERIAL ON)
