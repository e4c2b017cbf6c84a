# anysm.dll and libanysm.a, from `objects`. The DLL shows only the C ABI, and needs only Windows.
set(header "${PROJECT_SOURCE_DIR}/include/anysm/anysm.h")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${header}")
file(READ "${header}" text)
string(REGEX MATCHALL "\nANYSM_API [^(]*" functions "${text}")
list(TRANSFORM functions REPLACE ".*[ *\n](anysm_[a-z_0-9]+)$" "\\1")
list(JOIN functions "\n  " functions)
file(CONFIGURE OUTPUT anysm.def CONTENT "LIBRARY anysm.dll\nEXPORTS\n  ${functions}\n")

add_library(anysm SHARED ${objects} "${CMAKE_CURRENT_BINARY_DIR}/anysm.def")
target_link_libraries(anysm PRIVATE ${ANYSM_LINKED_LIBRARIES} ${ANYSM_SYSTEM_LIBRARIES})
set_target_properties(anysm PROPERTIES LINKER_LANGUAGE CXX PREFIX "" VERSION ${PROJECT_VERSION})

# The static library is for MinGW. It takes in the static libraries that it uses, so that it can be
# installed without them.
add_library(anysm_static STATIC ${objects})
foreach(library IN LISTS ANYSM_LINKED_LIBRARIES)
  string(REGEX REPLACE ".*/(lib)?([^./]+)[^/]*$" "\\2" name "${library}")
  if(library MATCHES "\\.(dll\\.a|lib)$")
    target_link_libraries(anysm_static INTERFACE ${name})
  else()
    set(folder "${CMAKE_CURRENT_BINARY_DIR}/members/${name}")
    file(REMOVE_RECURSE "${folder}")
    file(MAKE_DIRECTORY "${folder}")
    execute_process(COMMAND "${CMAKE_AR}" xo "${library}" WORKING_DIRECTORY "${folder}"
      COMMAND_ERROR_IS_FATAL ANY)
    file(GLOB members "${folder}/*")
    target_sources(anysm_static PRIVATE ${members})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${library}")
  endif()
endforeach()
target_link_libraries(anysm_static INTERFACE stdc++ ${ANYSM_SYSTEM_LIBRARIES})
set_target_properties(anysm_static PROPERTIES LINKER_LANGUAGE C OUTPUT_NAME anysm)
