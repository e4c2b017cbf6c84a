anysm_test_program(cli anysm_commands anysm_capi anysm_fake_driver
  LINUX_ONLY built_files_test.cpp containers_test.cpp environment_test.cpp nodes_test.cpp run_test.cpp)
add_dependencies(cli_test anysm_cli anysm_fake_driver)
