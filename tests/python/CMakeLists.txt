if(NOT ANYSM_BUILD_PYTHON)
  return()
endif()
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)

function(python_test name label)
  add_test(NAME python.${name} COMMAND "${Python_EXECUTABLE}" -m pytest -q -rs --tb=short -p no:cacheprovider
    "${CMAKE_CURRENT_SOURCE_DIR}/${name}")
  set_tests_properties(python.${name} PROPERTIES LABELS ${label} TIMEOUT 600 ${ARGN})
endfunction()

set(settings "PYTHONPATH=${PROJECT_BINARY_DIR}/site:${ANYSM_TOOLKIT_DIR}/python-tests"
  PYTHONDONTWRITEBYTECODE=1 "ANYSM_TOOLKITS=${ANYSM_TOOLKIT_DIR}/cuda-13:${ANYSM_TOOLKIT_DIR}/cuda-12")
python_test(fake python)
python_test(gpu gpu SKIP_REGULAR_EXPRESSION "SKIPPED")
set_tests_properties(python.gpu PROPERTIES ENVIRONMENT "${settings}")
set_tests_properties(python.fake PROPERTIES ENVIRONMENT
  "${settings};LD_LIBRARY_PATH=$<TARGET_FILE_DIR:anysm_fake_driver>;ANYSM_FAKE_DRIVER=gpu=86 First\;gpu=61 Second")
python_test(doors python COST 500 TIMEOUT 1200)
set_tests_properties(python.doors PROPERTIES
  ENVIRONMENT "${settings};LD_LIBRARY_PATH=$<TARGET_FILE_DIR:anysm_fake_driver>;ANYSM_TOOLKIT_DIR=${ANYSM_TOOLKIT_DIR}"
  ENVIRONMENT_MODIFICATION "PATH=path_list_prepend:${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
if(NOT WIN32)
  python_test(presenting python COST 100)
  python_test(frameworks python COST 100 SKIP_REGULAR_EXPRESSION "SKIPPED")
  # It runs alone, since a host waits only a few seconds at exit for a process of low priority.
  python_test(guest python RUN_SERIAL ON SKIP_REGULAR_EXPRESSION "SKIPPED"
    ENVIRONMENT_MODIFICATION "ANYSM_TEST_BUILD=set:${PROJECT_BINARY_DIR}")
  set_tests_properties(python.guest PROPERTIES ENVIRONMENT "${settings}")
  set(folders "$<TARGET_FILE_DIR:anysm_fake_runtime>:$<TARGET_FILE_DIR:anysm_fake_driver>")
  set_tests_properties(python.presenting python.frameworks PROPERTIES
    ENVIRONMENT "${settings};LD_LIBRARY_PATH=${folders};ANYSM_TOOLKIT_DIR=${ANYSM_TOOLKIT_DIR};ANYSM_LIBRARY_DIR=${CMAKE_LIBRARY_OUTPUT_DIRECTORY}"
    ENVIRONMENT_MODIFICATION "PATH=path_list_prepend:${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
endif()
