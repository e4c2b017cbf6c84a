# What is installed names no absolute path, so the prefix can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/anysm")

set_target_properties(anysm_cli PROPERTIES EXPORT_NAME tool)
install(TARGETS anysm anysm_static anysm_cli EXPORT anysmTargets
  INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
if(WIN32)
  install(FILES "${PROJECT_BINARY_DIR}/src/anysm.def" TYPE LIB)
else()
  install(TARGETS anysm_hooks anysm_hooks_library EXPORT anysmTargets
    INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
  install(TARGETS anysm_audit)
  install(TARGETS ${ANYSM_PRIVATE_HOOKS} DESTINATION "${CMAKE_INSTALL_LIBDIR}/anysm")
  install(PROGRAMS ${ANYSM_AUDITORS} DESTINATION "${CMAKE_INSTALL_LIBDIR}/anysm")
  install(DIRECTORY src/hooks/python DESTINATION "${CMAKE_INSTALL_LIBDIR}/anysm"
    FILES_MATCHING PATTERN *.py PATTERN __pycache__ EXCLUDE)
endif()
include(tools/cmake/Licenses.cmake)
install(DIRECTORY include/anysm TYPE INCLUDE)
install(DIRECTORY docs/ TYPE DOC)
install(EXPORT anysmTargets NAMESPACE anysm:: DESTINATION "${package_dir}")
write_basic_package_version_file(anysmConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES tools/cmake/anysmConfig.cmake tools/cmake/Embed.cmake
  "${PROJECT_BINARY_DIR}/anysmConfigVersion.cmake" DESTINATION "${package_dir}")

function(anysm_install_pkg_config name libraries)
  foreach(folder IN ITEMS BINDIR INCLUDEDIR)
    file(RELATIVE_PATH to_${folder} "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig"
      "${CMAKE_INSTALL_FULL_${folder}}")
  endforeach()
  configure_file(tools/cmake/anysm.pc.in ${name}.pc @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/${name}.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endfunction()
get_target_property(static_needs anysm_static INTERFACE_LINK_LIBRARIES)
list(JOIN static_needs " -l" static_needs)
anysm_install_pkg_config(anysm "-lanysm")
if(NOT WIN32)
  anysm_install_pkg_config(anysm-hooks "-Wl,--push-state,--no-as-needed -lanysm_hooks -Wl,--pop-state")
endif()
anysm_install_pkg_config(anysm-static "-l:libanysm.a -l${static_needs}")

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  if(WIN32)
    set(CPACK_GENERATOR ZIP)
  endif()
  set(CPACK_PACKAGE_FILE_NAME
    "anysm-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}")
  include(CPack)
endif()
