anysm_test_program(cache anysm_cache
  LINUX_ONLY crash_test.cpp faults.cpp lock_test.cpp trouble_test.cpp)
if(WIN32)
  return()
endif()

# The linker sends these calls through faults.cpp, so the library needs no hooks for testing.
foreach(call IN ITEMS open close read write rename unlink mkdir stat fstat lstat flock futimens ftruncate)
  target_link_options(cache_test PRIVATE "LINKER:--wrap=${call}")
endforeach()
