# The baselines are built for this very processor, in a library of their own: Eigen must not meet a copy of itself that
# was compiled with other flags.
add_library(manyfit_baselines SHARED baselines.cpp)
target_compile_options(manyfit_baselines PRIVATE -O3 -march=native -fno-math-errno -DEIGEN_NO_DEBUG)
target_link_libraries(manyfit_baselines PRIVATE Eigen3::Eigen Threads::Threads)

add_executable(manyfit_bench cpu_bench.cpp)
target_link_libraries(manyfit_bench PRIVATE manyfit manyfit_settings manyfit_baselines)

include(gpu.cmake)
