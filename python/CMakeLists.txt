# The package's extension, on Python's limited API. It has the library inside, which saves a start
# the time to load one.
file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
add_library(anysm_python MODULE ${sources})
anysm_use_settings(anysm_python)
set(package "${PROJECT_BINARY_DIR}/site/anysm")
set_target_properties(anysm_python PROPERTIES OUTPUT_NAME _native PREFIX ""
  LIBRARY_OUTPUT_DIRECTORY "${package}")
target_compile_definitions(anysm_python PRIVATE Py_LIMITED_API=0x030A0000 PY_SSIZE_T_CLEAN
  "ANYSM_VERSION=\"${PROJECT_VERSION}\"")
target_link_libraries(anysm_python PRIVATE anysm_launch)
if(WIN32)
  if(NOT ANYSM_PYTHON_PREFIX) # a cross build names the folder of python3.dll
    find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
    cmake_path(GET Python_INCLUDE_DIRS PARENT_PATH ANYSM_PYTHON_PREFIX)
  endif()
  set_target_properties(anysm_python PROPERTIES SUFFIX .pyd)
  target_include_directories(anysm_python SYSTEM PRIVATE "${ANYSM_PYTHON_PREFIX}/include")
  target_compile_definitions(anysm_python PRIVATE MS_WIN64)
  target_link_libraries(anysm_python PRIVATE "${ANYSM_PYTHON_PREFIX}/libs/python3.lib")
else()
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
  set(exports "${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map")
  set_target_properties(anysm_python PROPERTIES SUFFIX .abi3.so LINK_DEPENDS "${exports}")
  target_link_libraries(anysm_python PRIVATE Python::Module)
  target_link_options(anysm_python PRIVATE "-Wl,--version-script=${exports}" LINKER:--gc-sections)
endif()

if(SKBUILD)
  install(TARGETS anysm_python DESTINATION .)
  return()
endif()

# PYTHONPATH=<build>/site has the package as a wheel would install it.
file(GLOB files CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/anysm" anysm/*.py anysm/*.pyi)
file(MAKE_DIRECTORY "${package}")
foreach(file IN LISTS files)
  configure_file(anysm/${file} "${package}/${file}" COPYONLY)
endforeach()
foreach(folder IN ITEMS bin lib)
  file(CREATE_LINK ../../${folder} "${package}/${folder}" SYMBOLIC RESULT may_fail_on_windows)
endforeach()
