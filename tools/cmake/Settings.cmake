# Compiler settings for the project's own targets. Nothing here reaches a consumer.
function(anysm_use_settings target)
  set_target_properties(${target} PROPERTIES
    CXX_STANDARD 20 CXX_STANDARD_REQUIRED ON CXX_EXTENSIONS OFF
    POSITION_INDEPENDENT_CODE ON
    C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_include_directories(${target} PRIVATE "${anysm_SOURCE_DIR}/include" "${anysm_SOURCE_DIR}/src")
  # GCC 12 reports overlaps in std::string's own code that cannot happen (GCC bug 105329).
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow
    -Wno-missing-field-initializers $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>
    $<$<BOOL:${ANYSM_WERROR}>:-Werror>)
endfunction()
