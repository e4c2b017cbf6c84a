find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
set(settings PYTHONDONTWRITEBYTECODE=1 "PYTHONPATH=${ANYSM_TOOLKIT_DIR}/python-tests"
  "ANYSM_TOOLKITS=${ANYSM_TOOLKIT_DIR}/cuda-12" "ANYSM_TOOL=$<TARGET_FILE:anysm_cli>"
  "ANYSM_NVDISASM=${ANYSM_TOOLKIT_DIR}/nvdisasm/bin/nvdisasm")
add_test(NAME reconvergence COMMAND "${Python_EXECUTABLE}" -m pytest -q -rs -p no:cacheprovider
  "${CMAKE_CURRENT_SOURCE_DIR}")
set_tests_properties(reconvergence PROPERTIES LABELS lowering TIMEOUT 900 ENVIRONMENT "${settings}"
  SKIP_REGULAR_EXPRESSION "SKIPPED")
