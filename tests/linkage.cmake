# A second exported symbol could link baseline code to an AVX-512 copy of an inline function.
file(GLOB objects ${OBJECTS}/isa_*.o)
if(NOT objects)
  message(FATAL_ERROR "Found no isa_*.o in ${OBJECTS}.")
endif()
foreach(object IN LISTS objects)
  execute_process(COMMAND ${NM} --extern-only --defined-only ${object}
    OUTPUT_VARIABLE symbols OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  if(NOT symbols MATCHES "^[0-9a-f]+ T [^\n]+$")
    message(SEND_ERROR "${object} must export its entry point and nothing else, but exports:\n${symbols}")
  endif()
endforeach()

# The library must start on a machine without CUDA.
execute_process(COMMAND ${READELF} --dynamic ${LIBRARY} OUTPUT_VARIABLE section COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "\\(NEEDED\\)[^\n]*" needed "${section}")
if(NOT needed OR needed MATCHES "lib(cu|nv|manyfit_cuda)")
  message(SEND_ERROR "${LIBRARY} must link the C++ runtime and no CUDA library, but links: ${needed}")
endif()
