# The folder of src/base/os that has this system's calls, and the libraries that they need.
if(MINGW)
  set(ANYSM_OS windows)
  set(ANYSM_SYSTEM_LIBRARIES bcrypt ntdll pthread)
  add_compile_options(-Wa,-mbig-obj)
  add_link_options(-static) # so that MinGW's own DLLs are not needed
elseif(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  set(ANYSM_OS linux)
  set(ANYSM_SYSTEM_LIBRARIES pthread ${CMAKE_DL_LIBS})
else()
  message(FATAL_ERROR "anysm builds for Linux, and with MinGW for Windows. A project that uses "
    "another compiler can take the DLL with find_package(anysm): see docs/platforms.md.")
endif()

# Compiler settings for the project's own targets. Nothing here reaches a consumer.
function(anysm_use_settings target)
  set_target_properties(${target} PROPERTIES
    CXX_STANDARD 20 CXX_STANDARD_REQUIRED ON CXX_EXTENSIONS OFF
    POSITION_INDEPENDENT_CODE ON
    C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_include_directories(${target} PRIVATE "${anysm_SOURCE_DIR}/include" "${anysm_SOURCE_DIR}/src")
  # fmt is compiled in under another name, so that a host's own copy cannot mix with ours.
  target_include_directories(${target} SYSTEM PRIVATE "${ANYSM_FMT_INCLUDE}")
  target_compile_definitions(${target} PRIVATE fmt=anysm_fmt)
  # GCC 12 reports overlaps in std::string's own code that cannot happen (GCC bug 105329).
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow
    -Wno-missing-field-initializers $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>
    $<$<BOOL:${ANYSM_WERROR}>:-Werror>)
endfunction()
