anysm_test_program(launch anysm_capi anysm_fake_driver LINUX_ONLY allocation_test.cpp
  caching_test.cpp failures_test.cpp host_process_test.cpp machines_test.cpp processes_test.cpp
  quick_starts_test.cpp stored_headers_test.cpp)
if(WIN32)
  return()
endif()
add_dependencies(launch_test anysm_tool_faults)
target_compile_definitions(launch_test PRIVATE "TOOL_FAULTS=\"$<TARGET_FILE:anysm_tool_faults>\"")
