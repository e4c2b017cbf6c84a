# The program that runs NVRTC and nvJitLink, and the table of bytes that embeds it in the cuda layer.
file(GLOB own_sources CONFIGURE_DEPENDS compiler_process/*.cpp)
set(base_sources binary error hash printable strings os/descriptor)
foreach(name IN ITEMS descriptor serve shared_library threads)
  list(APPEND base_sources os/${ANYSM_OS}/${name})
endforeach()
if(WIN32)
  list(APPEND base_sources os/windows/loader os/windows/win32)
endif()
list(TRANSFORM base_sources REPLACE ".+" "base/\\0.cpp")
add_executable(anysm_compiler ${own_sources} ${base_sources})
anysm_use_settings(anysm_compiler)
target_include_directories(anysm_compiler SYSTEM PRIVATE ${ANYSM_XXHASH_INCLUDE})
set_target_properties(anysm_compiler PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${generated}")
# It must start wherever the host does, and quickly. So it needs no sanitizer's library, and no C++
# library where that can be linked in.
target_compile_options(anysm_compiler PRIVATE -fno-sanitize=all -ffunction-sections -fdata-sections)
target_link_options(anysm_compiler PRIVATE -fno-sanitize=all -s LINKER:--gc-sections)
target_link_libraries(anysm_compiler PRIVATE ${ANYSM_SYSTEM_LIBRARIES})
include(CheckLinkerFlag)
check_linker_flag(CXX "-static-libstdc++;-static-libgcc" ANYSM_HAS_STATIC_CXX_LIBRARY)
if(ANYSM_HAS_STATIC_CXX_LIBRARY)
  target_link_options(anysm_compiler PRIVATE -static-libstdc++ -static-libgcc)
endif()

set(script "${CMAKE_CURRENT_LIST_DIR}/Bytes.cmake")
add_custom_command(OUTPUT "${generated}/compiler_program.inc"
  COMMAND "${CMAKE_COMMAND}" "-DINPUT=$<TARGET_FILE:anysm_compiler>"
          "-DOUTPUT=${generated}/compiler_program.inc" -P "${script}"
  DEPENDS anysm_compiler "${script}" VERBATIM)
target_sources(anysm_cuda_objects PRIVATE "${generated}/compiler_program.inc")
target_include_directories(anysm_cuda_objects PRIVATE "${generated}")
