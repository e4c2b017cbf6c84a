function(layers_test name sources)
  add_test(NAME layers.${name} COMMAND "${CMAKE_COMMAND}" "-DSOURCES=${sources}"
    -P "${CMAKE_CURRENT_SOURCE_DIR}/check.cmake")
  set_tests_properties(layers.${name} PROPERTIES LABELS layers ${ARGN})
endfunction()

layers_test(hold "${PROJECT_SOURCE_DIR}/src")

set(broken "${CMAKE_CURRENT_BINARY_DIR}/broken")
file(WRITE "${broken}/cache/a.cpp" "#include \"cuda/driver.hpp\"\n#include <unistd.h>\n")
layers_test(notice_a_breach "${broken}"
  PASS_REGULAR_EXPRESSION "use cuda.*unistd.h")
