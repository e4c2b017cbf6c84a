# Installs the licences of the libraries that are compiled in, from the packages that supplied them.
# ANYSM_<NAME>_LICENSE names a library's licence files where they are not found.

# Sets `files` to those of one library, in the layouts of Debian, vcpkg, Fedora, Arch and conda, or
# of its own source tree.
function(anysm_find_license prefix debian conda vcpkg)
  file(GLOB files "${prefix}/share/doc/${debian}/copyright" "${prefix}/share/${vcpkg}/copyright"
    "${prefix}/share/licenses/${vcpkg}*/*" "${prefix}/share/licenses/lib${vcpkg}*/*")
  file(GLOB records "${prefix}/conda-meta/${conda}-[0-9]*.json")
  foreach(record IN LISTS records)
    file(READ "${record}" text)
    string(JSON folder ERROR_VARIABLE ignored GET "${text}" extracted_package_dir)
    file(GLOB_RECURSE files "${folder}/info/licenses/*")
  endforeach()
  if(NOT files AND EXISTS "${prefix}/CMakeLists.txt")
    file(GLOB files "${prefix}/LICENSE*")
  endif()
  # Debian keeps the text of this one apart.
  foreach(file IN LISTS files)
    file(STRINGS "${file}" mentions REGEX "common-licenses/Apache-2\\.0")
    if(mentions AND EXISTS /usr/share/common-licenses/Apache-2.0)
      list(APPEND files /usr/share/common-licenses/Apache-2.0)
    endif()
  endforeach()
  set(files "${files}" PARENT_SCOPE)
endfunction()

function(anysm_install_license name prefix debian conda vcpkg)
  set(files ${ANYSM_${name}_LICENSE})
  if(NOT files)
    anysm_find_license("${prefix}" ${debian} ${conda} ${vcpkg})
  endif()
  if(NOT files)
    message(WARNING "The licence of ${vcpkg} was not found, and will not be installed. "
      "Name its file in ANYSM_${name}_LICENSE.")
  endif()
  foreach(file IN LISTS files)
    file(REAL_PATH "${file}" file)
    install(FILES "${file}" DESTINATION "${CMAKE_INSTALL_DOCDIR}/licenses/${vcpkg}")
  endforeach()
endfunction()

foreach(name IN LISTS ANYSM_COMPILED_IN)
  # The header may be a link into the package.
  file(REAL_PATH "${ANYSM_${name}_INCLUDE}/${ANYSM_${name}_HEADER}" header)
  string(REGEX REPLACE "(.*)/include/.*" "\\1" prefix "${header}")
  anysm_install_license(${name} "${prefix}" ${ANYSM_${name}_PACKAGES})
endforeach()
if(MINGW)
  cmake_path(GET CMAKE_CXX_COMPILER PARENT_PATH folder)
  anysm_install_license(MINGW "${folder}/.." mingw-w64-common libwinpthread winpthreads)
endif()
