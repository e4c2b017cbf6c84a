anysm_test_program(cli anysm_commands)
add_dependencies(cli_test anysm_cli)
