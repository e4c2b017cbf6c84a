if(NOT can_build_outside_projects)
  return()
endif()

foreach(name IN ITEMS from_source libraries make ninja cpack_host_and_plugins pkg_config
    first_release hooks missing_libraries licenses)
  add_test(NAME consumers.${name} COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/run.sh" ${name}
    "${PROJECT_SOURCE_DIR}" "${PROJECT_BINARY_DIR}" "${ANYSM_TOOLKIT_DIR}")
  set_tests_properties(consumers.${name} PROPERTIES LABELS consumers TIMEOUT 1200
    ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};FAKE_DRIVER_DIR=$<TARGET_FILE_DIR:anysm_fake_driver>")
endforeach()
set_tests_properties(consumers.from_source PROPERTIES COST 1000 PROCESSORS 2)
