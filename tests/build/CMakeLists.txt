anysm_test_program(build anysm_build)
