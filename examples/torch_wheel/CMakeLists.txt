cmake_minimum_required(VERSION 3.22)
project(tiny_layers C)
find_package(anysm REQUIRED)

add_library(tiny_layers MODULE launch.c)
target_link_libraries(tiny_layers PRIVATE anysm::anysm_static)
# Another wheel in the process may hold another version of anysm, so this one's is kept private.
target_link_options(tiny_layers PRIVATE LINKER:--exclude-libs,ALL)
anysm_embed(tiny_layers NAME linear
  VARIANT tensor_cores 70- kernels/linear_tensor_cores.cu
  VARIANT portable all kernels/linear_portable.cu)
anysm_embed(tiny_layers NAME scatter SOURCES kernels/scatter.cu)

install(TARGETS tiny_layers DESTINATION tiny_layers)
