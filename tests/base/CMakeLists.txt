anysm_test_program(base)
