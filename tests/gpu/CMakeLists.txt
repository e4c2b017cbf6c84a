anysm_test_program(gpu anysm_capi)
