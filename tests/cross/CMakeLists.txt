# The tests of a cross build; see tools/cross.sh. Each suite runs in one process, since starting
# the compilers is slow under an emulator.

# Takes GoogleTest's patterns for the tests to run, and for those to leave out.
function(anysm_cross_suite name)
  cmake_parse_arguments(arg "" "" "ONLY;WITHOUT" ${ARGN})
  list(JOIN arg_ONLY ":" only)
  list(JOIN arg_WITHOUT ":" without)
  add_test(NAME ${name} COMMAND ${name}_test "--gtest_filter=${only}-${without}")
  set_tests_properties(${name} PROPERTIES TIMEOUT 1200
    ENVIRONMENT "WINEPATH=$<TARGET_FILE_DIR:anysm_fake_driver>")
endfunction()

if(WIN32)
  set(scripts same_cubin own_layout foreign_package c_consumer host_tool cpp_consumer exports
    any_language remote archive python rust)
  foreach(suite arch base cache cli compile cuda launch ptx windows)
  anysm_cross_suite(${suite})
  endforeach()
else()
  set(scripts same_cubin own_layout foreign_package c_consumer host_tool)
  foreach(suite arch base cache compile cuda ptx)
  anysm_cross_suite(${suite})
  endforeach()
endif()

if(ANYSM_NATIVE_BUILD)
  foreach(name IN LISTS scripts)
    add_test(NAME cross.${name} COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/run.sh" ${name}
      "${PROJECT_SOURCE_DIR}" "${PROJECT_BINARY_DIR}" "${ANYSM_NATIVE_BUILD}")
    set_tests_properties(cross.${name} PROPERTIES TIMEOUT 600)
  endforeach()
endif()
