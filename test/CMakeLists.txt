if(SLUICE_BUILD_COMPILER)
  find_program(SLUICE_LIT NAMES lit llvm-lit HINTS ${LLVM_TOOLS_BINARY_DIR}
    REQUIRED)
  configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

  set(lit_command ${SLUICE_LIT} --succinct --verbose --show-unsupported
    ${CMAKE_CURRENT_BINARY_DIR})
  add_test(NAME lit COMMAND ${lit_command})
  add_custom_target(check-sluice COMMAND ${lit_command} USES_TERMINAL)
  add_dependencies(check-sluice
    sluice-opt
  )
endif()
