# The forms are shared with tests/lowering_gpu.
file(GLOB form_sources CONFIGURE_DEPENDS forms/*.cpp)
add_library(anysm_lowering_forms STATIC ${form_sources})
anysm_use_settings(anysm_lowering_forms)
target_link_libraries(anysm_lowering_forms PUBLIC anysm_ptx anysm_cuda anysm_test_support)

anysm_test_program(lowering anysm_lowering_forms anysm_jit)
