# A CUDA runtime for the fake driver, which the real one does not accept. Programs are built with
# `nvcc -cudart none`, and link one of these. libtorch_cuda.so has PyTorch's queries of the GPU.
if(WIN32)
  return()
endif()
add_library(anysm_fake_runtime SHARED runtime.cpp)
add_library(anysm_fake_runtime_static STATIC runtime.cpp)
add_library(anysm_fake_torch SHARED torch.cpp)
set(folder "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/fake_runtime")
foreach(target IN ITEMS anysm_fake_runtime anysm_fake_runtime_static anysm_fake_torch)
  anysm_use_settings(${target})
  # The programs that link them are built with no sanitizer.
  target_compile_options(${target} PRIVATE -fno-sanitize=all)
  target_link_options(${target} PRIVATE -fno-sanitize=all)
  set_target_properties(${target} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY "${folder}" ARCHIVE_OUTPUT_DIRECTORY "${folder}")
endforeach()
set_target_properties(anysm_fake_runtime PROPERTIES OUTPUT_NAME cudart SOVERSION 13
  CXX_VISIBILITY_PRESET default)
set_target_properties(anysm_fake_runtime_static PROPERTIES OUTPUT_NAME cudart_static)
set_target_properties(anysm_fake_torch PROPERTIES OUTPUT_NAME torch_cuda
  CXX_VISIBILITY_PRESET default)
target_link_libraries(anysm_fake_runtime PRIVATE ${CMAKE_DL_LIBS})
target_link_libraries(anysm_fake_torch PRIVATE anysm_fake_runtime)
