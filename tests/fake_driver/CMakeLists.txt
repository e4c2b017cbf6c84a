# A program that links this finds it as libcuda.so.1. Others find it through LD_LIBRARY_PATH.
# On Windows it is nvcuda.dll, and all find it through PATH.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(anysm_fake_driver SHARED ${sources})
anysm_use_settings(anysm_fake_driver)
set(folder "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/fake_driver")
set_target_properties(anysm_fake_driver PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY "${folder}" RUNTIME_OUTPUT_DIRECTORY "${folder}")
target_link_libraries(anysm_fake_driver PRIVATE anysm_cuda anysm_ptx anysm_test_support)
target_link_options(anysm_fake_driver PRIVATE LINKER:--exclude-libs,ALL)
if(WIN32)
  set_target_properties(anysm_fake_driver PROPERTIES OUTPUT_NAME nvcuda PREFIX "")
  target_link_options(anysm_fake_driver PRIVATE -fuse-ld=bfd) # lld cannot leave libraries out
else()
  set_target_properties(anysm_fake_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
  target_link_options(anysm_fake_driver PRIVATE LINKER:-Bsymbolic)
endif()
