find_package(GTest REQUIRED)
find_package(nlohmann_json REQUIRED)

# Fixtures, data and comparisons. Optimised a little, because it makes and checks large samples.
file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
add_library(manyfit_test_support STATIC ${support})
target_link_libraries(manyfit_test_support PUBLIC manyfit_host GTest::gtest PRIVATE nlohmann_json::nlohmann_json)
target_compile_options(manyfit_test_support PRIVATE -O1)
cmake_path(SET reference NORMALIZE ${PROJECT_SOURCE_DIR}/../shared/reference)
set_source_files_properties(support/reference.cpp PROPERTIES
  COMPILE_DEFINITIONS MANYFIT_REFERENCE="${reference}" COMPILE_OPTIONS -O0)

file(GLOB suites CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp */*.cpp)
list(FILTER suites EXCLUDE REGEX "^(cuda|python|support)/")
add_executable(manyfit_tests ${suites})
target_link_libraries(manyfit_tests PRIVATE manyfit_test_support GTest::gtest_main)
# The suites take far longer to optimise than to run.
target_compile_options(manyfit_tests PRIVATE -O0)
target_precompile_headers(manyfit_tests PRIVATE
  <gtest/gtest.h> <algorithm> <cmath> <functional> <map> <numeric> <optional> <random> <ranges> <span>)
# From here the loader finds the CUDA module in ../lib.
set_target_properties(manyfit_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(TARGET manyfit_cuda)
  add_dependencies(manyfit_tests manyfit_cuda)
endif()

function(manyfit_add_tests name label filter)
  add_test(NAME ${name} COMMAND manyfit_tests --gtest_brief=1 --gtest_filter=${filter})
  set_tests_properties(${name} PROPERTIES LABELS ${label} TIMEOUT 600)
endfunction()

manyfit_add_tests(units cpu "-*/eigen:*/cpu_*:*/cusolver:*/cuda")
foreach(variant eigen cpu_baseline cpu_avx2 cpu_avx512)
  manyfit_add_tests(${variant} cpu "*/${variant}")
endforeach()
foreach(variant cusolver cuda)
  manyfit_add_tests(${variant} gpu "*/${variant}")
endforeach()

add_test(NAME linkage COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DREADELF=${CMAKE_READELF}
  -DOBJECTS=${PROJECT_BINARY_DIR}/kernels -DLIBRARY=$<TARGET_FILE:manyfit> -P ${CMAKE_CURRENT_SOURCE_DIR}/linkage.cmake)
set_tests_properties(linkage PROPERTIES LABELS cpu TIMEOUT 60)
add_dependencies(manyfit_tests manyfit)

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/cuda/CMakeLists.txt)
  add_subdirectory(cuda)
endif()
