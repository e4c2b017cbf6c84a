anysm_test_program(ptx anysm_ptx anysm_cuda)
