# What Windows does in its own way. The other suites cover the rest.
anysm_test_program(windows anysm_cuda)

add_executable(windows_helper helper/main.cpp)
anysm_use_settings(windows_helper)
target_link_libraries(windows_helper PRIVATE anysm_test_support)
add_dependencies(windows_test windows_helper)
