if(ANYSM_HTTP)
  set(unused_sources without_http)
else()
  set(unused_sources "http|sha256")
endif()
if(WIN32)
  string(APPEND unused_sources "|os/linux/[^/]+")
else()
  string(APPEND unused_sources "|os/windows/[^/]+")
endif()

# A layer is one folder, and may use only the layers named after it.
function(anysm_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${name}/*.cpp")
  list(FILTER sources EXCLUDE REGEX "/(main|serve|stored_header)\\.cpp$") # the compiler process's own
  list(FILTER sources EXCLUDE REGEX "/(${unused_sources})\\.cpp$")
  add_library(anysm_${name}_objects OBJECT ${sources})
  anysm_use_settings(anysm_${name}_objects)
  set(ANYSM_LAYERS ${ANYSM_LAYERS} ${name} PARENT_SCOPE)
  # The static library makes its symbols local, which cannot be done to bitcode or "unique" ones.
  if(NOT WIN32)
    target_compile_options(anysm_${name}_objects PRIVATE
      -fno-lto $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>
      "$<$<CONFIG:Release,RelWithDebInfo>:-ffunction-sections;-fdata-sections>")
  endif()
  add_library(anysm_${name} STATIC $<TARGET_OBJECTS:anysm_${name}_objects>)
  list(TRANSFORM ARGN PREPEND anysm_)
  target_link_libraries(anysm_${name} PUBLIC ${ARGN})
endfunction()

anysm_layer(base)
anysm_layer(arch base)
anysm_layer(ptx arch)
anysm_layer(compiler_process base)
anysm_layer(cuda arch compiler_process)
anysm_layer(cache base)
anysm_layer(spec cuda)
anysm_layer(compile spec ptx)
anysm_layer(jit compile cache)
anysm_layer(fleet jit)
anysm_layer(load jit)
anysm_layer(launch load)
anysm_layer(capi launch fleet)

target_include_directories(anysm_base_objects SYSTEM PRIVATE
  ${ANYSM_SPDLOG_INCLUDE} ${ANYSM_XXHASH_INCLUDE} ${ANYSM_ZSTD_INCLUDE})
if(ANYSM_HTTP)
  target_include_directories(anysm_base_objects SYSTEM PRIVATE
    ${ANYSM_CURL_INCLUDE} ${ANYSM_MBEDCRYPTO_INCLUDE})
  target_link_libraries(anysm_base PUBLIC ${ANYSM_MBEDCRYPTO_LIBRARY})
endif()
target_link_libraries(anysm_base PUBLIC ${ANYSM_ZSTD_LIBRARY} ${ANYSM_SYSTEM_LIBRARIES})
target_include_directories(anysm_cuda_objects SYSTEM PRIVATE ${ANYSM_LZ4_INCLUDE})
target_link_libraries(anysm_cuda PUBLIC ${ANYSM_LZ4_LIBRARY})
set_source_files_properties(base/strings.cpp PROPERTIES
  COMPILE_DEFINITIONS FMT_HEADER_ONLY SKIP_UNITY_BUILD_INCLUSION ON)
set_source_files_properties(base/os/linux/keeper.cpp PROPERTIES
  COMPILE_OPTIONS "-fno-sanitize=all;-fno-stack-protector" SKIP_UNITY_BUILD_INCLUSION ON)
# spdlog is compiled in under another name, so that a host's own copy cannot mix with ours.
set_source_files_properties(base/log.cpp PROPERTIES
  COMPILE_DEFINITIONS "spdlog=anysm_spdlog;FMT_HEADER_ONLY;SPDLOG_FMT_EXTERNAL=;SPDLOG_NO_TLS"
  SKIP_UNITY_BUILD_INCLUSION ON)

# ptx/include becomes a table of constants.
set(generated "${CMAKE_CURRENT_BINARY_DIR}/generated")
set(script "${PROJECT_SOURCE_DIR}/tools/cmake/StandardHeaders.cmake")
file(GLOB_RECURSE standard_headers CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/ptx/include/*")
add_custom_command(OUTPUT "${generated}/standard_headers.inc"
  COMMAND "${CMAKE_COMMAND}" "-DFOLDER=${PROJECT_SOURCE_DIR}/ptx/include"
          "-DOUTPUT=${generated}/standard_headers.inc" -P "${script}"
  DEPENDS ${standard_headers} "${script}" VERBATIM)
target_sources(anysm_spec_objects PRIVATE "${generated}/standard_headers.inc")
target_include_directories(anysm_spec_objects PRIVATE "${generated}")

include(../tools/cmake/CompilerProcess.cmake)

target_compile_definitions(anysm_capi_objects PRIVATE "ANYSM_VERSION=\"${PROJECT_VERSION}\"")

set(objects "")
foreach(layer IN LISTS ANYSM_LAYERS)
  list(APPEND objects "$<TARGET_OBJECTS:anysm_${layer}_objects>")
endforeach()
if(WIN32)
  include(../tools/cmake/WindowsLibraries.cmake)
else()
  include(../tools/cmake/Libraries.cmake)
  include(../tools/cmake/Hooks.cmake)
endif()
foreach(library IN ITEMS anysm anysm_static)
  add_library(anysm::${library} ALIAS ${library})
  target_include_directories(${library} INTERFACE
    "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
endforeach()
