anysm_test_program(cuda anysm_cuda anysm_fake_driver
  LINUX_ONLY host_test.cpp pch_test.cpp toolchains_test.cpp)
