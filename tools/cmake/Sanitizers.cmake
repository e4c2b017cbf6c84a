# ANYSM_SANITIZE instruments everything in this build, tests included. See tools/sanitize.sh.
set(ANYSM_SANITIZE "" CACHE STRING
    "What to pass to -fsanitize, such as address,undefined or thread; fuzzer-no-link needs clang")
if(ANYSM_SANITIZE)
  add_compile_options(-fsanitize=${ANYSM_SANITIZE} -fno-sanitize-recover=all
    -fno-omit-frame-pointer -g1)
  add_link_options(-fsanitize=${ANYSM_SANITIZE})
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
endif()
