anysm_test_program(target)
