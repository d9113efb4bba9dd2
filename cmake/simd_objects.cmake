# Compiles kernels/cpu/simd for one instruction set into isa_<name>.o, which exports only its entry function, and adds
# that object to `library`.
function(manyfit_add_simd_object library name)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/cpu/simd/*.cpp)
  set(entry manyfit_kernels_${name})
  set(object ${CMAKE_CURRENT_BINARY_DIR}/isa_${name}.o)
  add_library(${entry} OBJECT ${sources})
  target_link_libraries(${entry} PRIVATE manyfit_settings)
  target_compile_definitions(${entry} PRIVATE MANYFIT_ISA_ENTRY=${entry} MANYFIT_ISA_NAME="${name}")
  # The second line lets GCC unroll a solve of fixed width and keep it in registers. GCC 12 then warns of iterations
  # that cannot happen.
  set(gcc_flags -fno-gnu-unique
    --param=max-completely-peeled-insns=2000 -fno-tree-loop-distribute-patterns -Wno-aggressive-loop-optimizations)
  target_compile_options(${entry} PRIVATE ${ARGN} -fno-lto "$<$<CXX_COMPILER_ID:GNU>:${gcc_flags}>")
  add_custom_command(OUTPUT ${object}
    COMMAND ${CMAKE_LINKER} -r --force-group-allocation -o ${object} $<TARGET_OBJECTS:${entry}>
    COMMAND ${CMAKE_OBJCOPY} -G ${entry} ${object}
    DEPENDS ${entry} $<TARGET_OBJECTS:${entry}>
    COMMAND_EXPAND_LISTS VERBATIM)
  target_sources(${library} PRIVATE ${object})
endfunction()
