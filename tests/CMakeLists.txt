find_package(GTest REQUIRED)

# The tests take far longer to optimise than to run.
add_compile_options("$<$<CONFIG:Release,RelWithDebInfo,MinSizeRel>:-O0;-U_FORTIFY_SOURCE>")

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp support/${ANYSM_OS}/*.cpp)
add_library(anysm_test_support STATIC ${support_sources})
anysm_use_settings(anysm_test_support)
target_include_directories(anysm_test_support PUBLIC .)
target_link_libraries(anysm_test_support PUBLIC anysm_arch anysm_cache GTest::gmock GTest::gtest)
if(ANYSM_SANITIZE)
  target_compile_definitions(anysm_test_support PUBLIC ANYSM_SANITIZED)
endif()
set_source_files_properties(support/paths.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON
  COMPILE_DEFINITIONS
    "ANYSM_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";ANYSM_TOOLKIT_DIR=\"${ANYSM_TOOLKIT_DIR}\"")

include(GoogleTest)

# anysm_test_program(<name> <library>... [LINUX_ONLY <file>...])
# Makes the program <name>_test from the current folder's .cpp files.
function(anysm_test_program name)
  cmake_parse_arguments(arg "" "" LINUX_ONLY ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.cpp)
  if(WIN32)
    list(REMOVE_ITEM sources ${arg_LINUX_ONLY})
  endif()
  add_executable(${name}_test ${sources})
  anysm_use_settings(${name}_test)
  target_link_libraries(${name}_test PRIVATE ${arg_UNPARSED_ARGUMENTS} anysm_test_support
    GTest::gtest_main)
  if(CMAKE_CROSSCOMPILING)
    return() # cross/CMakeLists.txt chooses among its tests
  endif()
  gtest_discover_tests(${name}_test TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST
    DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES PROPERTIES LABELS ${name} TIMEOUT 600)
endfunction()

# Consumers and examples are built against an installed anysm, and without sanitizers, so they
# cannot use a library that has them.
set(can_build_outside_projects ${ANYSM_INSTALL})
if(ANYSM_SANITIZE OR CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  set(can_build_outside_projects OFF)
endif()

file(GLOB suites CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */CMakeLists.txt)
list(TRANSFORM suites REPLACE "/.*" "")
list(REMOVE_ITEM suites cross windows)
if(WIN32)
  set(suites arch base cache cli compile cuda fake_driver launch ptx windows cross)
elseif(CMAKE_CROSSCOMPILING)
  set(suites arch base cache compile cuda fake_driver ptx cross)
endif()
foreach(suite IN LISTS suites)
  add_subdirectory(${suite})
endforeach()
