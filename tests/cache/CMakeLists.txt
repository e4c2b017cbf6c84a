anysm_test_program(cache anysm_cache)

# The linker sends these calls through faults.cpp, so the library needs no hooks for testing.
foreach(call IN ITEMS open close read write rename unlink mkdir stat fstat lstat flock futimens ftruncate)
  target_link_options(cache_test PRIVATE "LINKER:--wrap=${call}")
endforeach()
