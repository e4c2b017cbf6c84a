if(NOT can_build_outside_projects)
  return()
endif()

function(anysm_example_test name script)
  add_test(NAME examples.${name} COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/${script}" ${ARGN})
  set_tests_properties(examples.${name} PROPERTIES LABELS examples TIMEOUT 600 SKIP_RETURN_CODE 77
    ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};FAKE_DRIVER_DIR=$<TARGET_FILE_DIR:anysm_fake_driver>")
endfunction()

foreach(example IN ITEMS tutorial tracing_jit renderer torch_wheel rust_build)
  set(work "${CMAKE_CURRENT_BINARY_DIR}/${example}")
  anysm_example_test(${example}.build build.sh ${example} "${work}" "${ANYSM_TOOLKIT_DIR}"
    "${PROJECT_BINARY_DIR}")
  anysm_example_test(${example}.gpu run.sh ${example} "${work}" "${ANYSM_TOOLKIT_DIR}")
  set_tests_properties(examples.${example}.build PROPERTIES FIXTURES_SETUP ${example})
  set_tests_properties(examples.${example}.gpu PROPERTIES FIXTURES_REQUIRED ${example})
endforeach()

# These targets are never built: they show tools/lint.sh the projects that are built outside.
function(anysm_lint_only name)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${sources})
  target_link_libraries(${name} PRIVATE anysm::anysm)
  set_target_properties(${name} PROPERTIES CXX_STANDARD 17 CXX_EXTENSIONS OFF)
endfunction()

set(examples "${PROJECT_SOURCE_DIR}/examples")
set(consumers "${PROJECT_SOURCE_DIR}/tests/consumers/projects")
anysm_lint_only(lint_tracing_jit "${examples}/tracing_jit/*.cpp")
anysm_lint_only(lint_renderer "${examples}/renderer/*.cpp")
anysm_lint_only(lint_tutorial "${examples}/tutorial/*.cpp")
target_include_directories(lint_tutorial SYSTEM PRIVATE "${ANYSM_TOOLKIT_DIR}/cuda-13/include")
anysm_lint_only(lint_c "${consumers}/*/*.c")
anysm_lint_only(lint_consumers "${consumers}/*/*.cpp")
target_compile_definitions(lint_consumers PRIVATE SPDLOG_COMPILED_LIB SPDLOG_FMT_EXTERNAL)
set_source_files_properties("${consumers}/cpp/loader.cpp" "${consumers}/from_source/main.cpp"
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON) # each has a main()

# They include generated headers, which depend on the module's name alone.
add_library(lint_headers OBJECT)
foreach(name IN ITEMS integrator checker brushed_gold answer saxpy)
  anysm_embed(lint_headers NAME ${name} SOURCES ../cases/sum_squares_sm61.ptx)
endforeach()
