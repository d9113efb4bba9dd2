find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(manyfit_python NB_SUPPRESS_WARNINGS module.cpp)
target_link_libraries(manyfit_python PRIVATE manyfit manyfit_settings)
# A checkout reaches the extension through a link in the package's folder, from where $ORIGIN would miss the library.
set_target_properties(manyfit_python PROPERTIES OUTPUT_NAME _core BUILD_RPATH_USE_ORIGIN OFF INSTALL_RPATH $ORIGIN)

if(SKBUILD)
  install(TARGETS manyfit_python manyfit LIBRARY DESTINATION manyfit COMPONENT python)
  if(TARGET manyfit_cuda)
    install(TARGETS manyfit_cuda LIBRARY DESTINATION manyfit COMPONENT python)
  endif()
endif()
