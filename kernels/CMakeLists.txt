file(GLOB sources CONFIGURE_DEPENDS cpu/*.cpp eigen/*.cpp)
add_library(manyfit_kernels STATIC ${sources})
target_link_libraries(manyfit_kernels PUBLIC manyfit_settings Threads::Threads PRIVATE Eigen3::Eigen)
