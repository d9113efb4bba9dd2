file(GLOB sources CONFIGURE_DEPENDS
  *.cpp data/*.cpp estimators/*.cpp formula/*.cpp inference/*.cpp resampling/*.cpp runtime/*.cpp selection/*.cpp)
# A static library too, so that tests can reach what the shared one hides.
add_library(manyfit_host STATIC ${sources})
target_link_libraries(manyfit_host PUBLIC manyfit_kernels Boost::headers ${CMAKE_DL_LIBS})
set_source_files_properties(runtime/devices.cpp PROPERTIES COMPILE_DEFINITIONS MANYFIT_VERSION="${PROJECT_VERSION}")

add_library(manyfit SHARED $<TARGET_OBJECTS:manyfit_host>)
add_library(manyfit::manyfit ALIAS manyfit)
target_include_directories(manyfit INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(manyfit PUBLIC cxx_std_20)
target_link_libraries(manyfit PRIVATE manyfit_kernels ${CMAKE_DL_LIBS})
