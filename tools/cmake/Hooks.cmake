# The hooks, and the small libraries that bring them into a process. src/hooks/real_driver.hpp says
# how they work together.
#   libanysm_hooks.so, libanysm_audit.so   what a program links, and the auditor that it gets
#   anysm/audit-*.so                       what `anysm run` names on x86-64
#   anysm/libanysm_driver_hooks.so         the hooks, with all of anysm that they need
#   anysm/front.so                         no code; it stands in for the driver
#   anysm/python/                          what tells Python code of the GPU
set(private_folder "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/anysm")

file(GLOB sources CONFIGURE_DEPENDS hooks/*.cpp)
add_library(anysm_driver_hooks SHARED ${sources} hooks/linux/loaded_files.cpp
  hooks/linux/relocations.cpp)
anysm_use_settings(anysm_driver_hooks)
set_target_properties(anysm_driver_hooks PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${private_folder}"
  LINK_DEPENDS "${CMAKE_CURRENT_LIST_DIR}/hooks.map")
target_link_libraries(anysm_driver_hooks PRIVATE anysm_load)
target_link_options(anysm_driver_hooks PRIVATE LINKER:-z,nodelete LINKER:--gc-sections
  LINKER:-Bsymbolic "-Wl,--version-script=${CMAKE_CURRENT_LIST_DIR}/hooks.map")
# The program may need a newer C++ library than the one that the hooks would bring in.
if(ANYSM_HAS_STATIC_CXX_LIBRARY AND NOT ANYSM_SANITIZE)
  target_link_options(anysm_driver_hooks PRIVATE -static-libstdc++ -static-libgcc)
endif()

# These load before any sanitizer, and need only the C library.
set_source_files_properties(hooks/linux/restart.cpp hooks/linux/late_auditor.cpp PROPERTIES
  COMPILE_OPTIONS "-fno-builtin;-fno-stack-protector") # they run before the C library has started
function(anysm_small_library target)
  add_library(${target} SHARED ${ARGN} hooks/linux/redirect.cpp hooks/linux/relocations.cpp
    hooks/linux/restart.cpp)
  anysm_use_settings(${target})
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE C UNITY_BUILD OFF SKIP_BUILD_RPATH ON)
  target_compile_options(${target} PRIVATE -fno-sanitize=all -fno-exceptions -fno-lto)
  target_link_options(${target} PRIVATE -fno-sanitize=all LINKER:-z,nodelete LINKER:--as-needed)
  target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS})
endfunction()

# The front depends on the real driver by a name of its own, which the auditor resolves. The empty
# library of that name is there for linkers, and for tools that check a package's dependencies.
set(no_code "${CMAKE_CURRENT_BINARY_DIR}/generated/no_code.c")
file(CONFIGURE OUTPUT "${no_code}" CONTENT "typedef int no_code;\n")
foreach(target IN ITEMS anysm_real_driver anysm_front)
  add_library(${target} SHARED "${no_code}")
  set_target_properties(${target} PROPERTIES UNITY_BUILD OFF LIBRARY_OUTPUT_DIRECTORY "${private_folder}")
  target_compile_options(${target} PRIVATE -fno-sanitize=all)
  target_link_options(${target} PRIVATE -fno-sanitize=all -nostdlib)
endforeach()
set_target_properties(anysm_front PROPERTIES OUTPUT_NAME front PREFIX "" NO_SONAME ON
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
# norelro: a copy's name is changed in memory.
target_link_options(anysm_front PRIVATE LINKER:-soname,libcuda.so.1 LINKER:-z,nodelete
  LINKER:-z,norelro LINKER:--no-as-needed LINKER:--disable-new-dtags)
target_link_libraries(anysm_front PRIVATE anysm_driver_hooks anysm_real_driver)
set(ANYSM_PRIVATE_HOOKS anysm_driver_hooks anysm_real_driver anysm_front PARENT_SCOPE)

foreach(file IN ITEMS sitecustomize.py _anysm_extensions.py _anysm_hooks.py _anysm_presenting.py
    _anysm_triton.py)
  configure_file(hooks/python/${file} "${private_folder}/python/${file}" COPYONLY)
endforeach()

anysm_small_library(anysm_audit hooks/linux/audit.cpp hooks/linux/thread_storage.cpp)
anysm_small_library(anysm_hooks_library hooks/linux/install.cpp hooks/linux/late_auditor.cpp)
set_target_properties(anysm_hooks_library PROPERTIES OUTPUT_NAME anysm_hooks EXPORT_NAME hooks_library
  SOVERSION ${PROJECT_VERSION_MAJOR})
target_link_options(anysm_hooks_library PRIVATE -fuse-ld=bfd LINKER:-z,now LINKER:--audit,libanysm_audit.so)
add_dependencies(anysm_hooks_library anysm_audit anysm_front)

# A 32-bit child complains of an auditor that is not for it. So LD_AUDIT has a path with $PLATFORM,
# which each loader fills in with its name for the processor, and a 32-bit one finds an auditor that
# declines.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(declines "${CMAKE_CURRENT_BINARY_DIR}/generated/declines.c")
  file(CONFIGURE OUTPUT "${declines}" CONTENT "unsigned la_version(unsigned v) { return 0; }\n")
  set(auditors "${private_folder}/audit-i686.so")
  set(copies "")
  foreach(platform IN ITEMS x86_64 haswell xeon_phi)
    list(APPEND auditors "${private_folder}/audit-${platform}.so")
    list(APPEND copies COMMAND "${CMAKE_COMMAND}" -E copy $<TARGET_FILE:anysm_audit>
      "${private_folder}/audit-${platform}.so")
  endforeach()
  add_custom_command(OUTPUT ${auditors} ${copies}
    COMMAND "${CMAKE_C_COMPILER}" -m32 -shared -fPIC -nostdlib -s "${declines}"
            -o "${private_folder}/audit-i686.so"
    DEPENDS anysm_audit "${declines}" VERBATIM)
  add_custom_target(anysm_auditors ALL DEPENDS ${auditors})
  add_dependencies(anysm_hooks_library anysm_auditors)
  set(ANYSM_AUDITORS ${auditors} PARENT_SCOPE)
endif()

# A program calls nothing in the library, so the linker must be told to keep it.
add_library(anysm_hooks INTERFACE)
add_library(anysm::hooks ALIAS anysm_hooks)
set_target_properties(anysm_hooks PROPERTIES EXPORT_NAME hooks)
target_link_libraries(anysm_hooks INTERFACE
  -Wl,--push-state,--no-as-needed anysm_hooks_library -Wl,--pop-state)
