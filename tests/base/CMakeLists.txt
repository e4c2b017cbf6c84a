anysm_test_program(base LINUX_ONLY files_test.cpp process_test.cpp)
