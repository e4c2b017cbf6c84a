# What these load and launch goes through the shared library, as it is shipped.
anysm_test_program(gpu anysm::anysm anysm_compile)

foreach(name IN ITEMS bundle cold_and_warm lowered from_bundle)
  add_test(NAME gpu.demo.${name} COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/demo.sh" ${name}
    "${PROJECT_BINARY_DIR}" "${ANYSM_TOOLKIT_DIR}")
  set_tests_properties(gpu.demo.${name} PROPERTIES LABELS gpu TIMEOUT 600 SKIP_RETURN_CODE 77)
endforeach()
set_tests_properties(gpu.demo.bundle PROPERTIES FIXTURES_SETUP demo_bundle)
set_tests_properties(gpu.demo.from_bundle PROPERTIES FIXTURES_REQUIRED demo_bundle)

foreach(name IN ITEMS features warmed cub rdc driver_api python gate refusals dependent_launch package
    algorithms_90 algorithms_120 big_shared triton_61 triton_70 triton_75 compiled_61 compiled_70 compiled_75 flex_61 flex_70 flex_75)
  add_test(NAME gpu.programs.${name} COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/programs.sh" ${name}
    "${PROJECT_BINARY_DIR}" "${ANYSM_TOOLKIT_DIR}")
  set_tests_properties(gpu.programs.${name} PROPERTIES LABELS gpu TIMEOUT 600 SKIP_RETURN_CODE 77)
endforeach()
