set(kernels "${PROJECT_SOURCE_DIR}/ptx/demo")

# Objects, like the other commands.
add_library(anysm_demo OBJECT demo.cpp on_gpu.cpp picture.cpp without_gpu.cpp)
anysm_use_settings(anysm_demo)
target_include_directories(anysm_demo PRIVATE "${kernels}")
target_include_directories(anysm_demo SYSTEM PRIVATE "${ANYSM_STB_INCLUDE}")
target_link_libraries(anysm_demo PRIVATE anysm_frame)
# Without fused multiply-adds, every GPU and the CPU round alike.
target_compile_options(anysm_demo PRIVATE -ffp-contract=off)

# The packages are what `anysm warm` takes to fill a cache for the demo.
anysm_embed(anysm_demo NAME demo_trace SOURCES "${kernels}/trace.cu" OPTIONS --fmad=false
  INSTANTIATE "trace<32,4>" PACKAGE "${PROJECT_BINARY_DIR}/demo_trace.anysm")
anysm_embed(anysm_demo NAME demo_develop SOURCES "${kernels}/develop.ptx"
  PACKAGE "${PROJECT_BINARY_DIR}/demo_develop.anysm")

target_sources(anysm_cli PRIVATE $<TARGET_OBJECTS:anysm_demo>)
target_link_libraries(anysm_cli PRIVATE anysm_capi)
