# libanysm.so and libanysm.a, from `objects`. Both show only the C ABI.
add_library(anysm SHARED ${objects})
target_link_libraries(anysm PRIVATE ${ANYSM_LINKED_LIBRARIES} ${ANYSM_SYSTEM_LIBRARIES})
# nodelete: a plugin that is unloaded must not take the code of threads and exit handlers with it.
target_link_options(anysm PRIVATE "-Wl,--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map"
  LINKER:-z,nodelete LINKER:-z,now LINKER:--gc-sections)
set_target_properties(anysm PROPERTIES
  LINKER_LANGUAGE CXX VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
  LINK_DEPENDS "${CMAKE_CURRENT_LIST_DIR}/exports.map")

if(SKBUILD) # a wheel has a copy in place of each link
  set_target_properties(anysm PROPERTIES VERSION ${PROJECT_VERSION_MAJOR})
endif()

# The static library is one object, with the libraries it uses, in which every other symbol is local.
# So it can neither clash with a host's copy of a library or of a template, nor be made to use that copy.
set(merged "${CMAKE_CURRENT_BINARY_DIR}/anysm.o")
set(merged_archives "")
set(static_needs stdc++ m ${ANYSM_SYSTEM_LIBRARIES})
foreach(library IN LISTS ANYSM_LINKED_LIBRARIES)
  if(library MATCHES "\\.a$")
    list(APPEND merged_archives "${library}")
  else()
    string(REGEX REPLACE ".*/lib([^./]+)[^/]*$" "\\1" name "${library}")
    list(PREPEND static_needs ${name})
  endif()
endforeach()
# The compiler knows the linker of its target.
execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-prog-name=ld.bfd
  OUTPUT_VARIABLE linker OUTPUT_STRIP_TRAILING_WHITESPACE)
find_program(ANYSM_GNU_LINKER NAMES "${linker}" "${CMAKE_LINKER}" REQUIRED NO_CMAKE_FIND_ROOT_PATH)
list(TRANSFORM ANYSM_LAYERS REPLACE ".+" "anysm_\\0_objects" OUTPUT_VARIABLE object_targets)
add_custom_command(OUTPUT "${merged}"
  COMMAND "${ANYSM_GNU_LINKER}" -r --force-group-allocation -o "${merged}.all"
          ${objects} ${merged_archives}
  COMMAND "${CMAKE_OBJCOPY}" --wildcard "--keep-global-symbol=anysm_*" "${merged}.all" "${merged}"
  DEPENDS ${objects} ${object_targets} COMMAND_EXPAND_LISTS VERBATIM)
add_library(anysm_static STATIC "${merged}")
target_link_libraries(anysm_static INTERFACE ${static_needs})
set_target_properties(anysm_static PROPERTIES LINKER_LANGUAGE C OUTPUT_NAME anysm)
