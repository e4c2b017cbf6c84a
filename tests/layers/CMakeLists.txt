function(layers_test name root)
  add_test(NAME layers.${name} COMMAND "${CMAKE_COMMAND}" "-DROOT=${root}"
    -P "${CMAKE_CURRENT_SOURCE_DIR}/check.cmake")
  set_tests_properties(layers.${name} PROPERTIES LABELS layers ${ARGN})
endfunction()

layers_test(hold "${PROJECT_SOURCE_DIR}")

set(broken "${CMAKE_CURRENT_BINARY_DIR}/broken")
file(WRITE "${broken}/src/cache/a.cpp" "#include \"cuda/driver/driver.hpp\"\n#include <unistd.h>\n")
file(WRITE "${broken}/tools/cli/a.cpp" "#include \"launch/module.hpp\"\n")
layers_test(notice_a_breach "${broken}"
  PASS_REGULAR_EXPRESSION "use cuda.*unistd.h.*use launch")
