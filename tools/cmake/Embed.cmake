# anysm_embed(<target> NAME <name> [SOURCES <file>...]
#             [VARIANT <name> <SM range or "all"> <file or -DNAME=VALUE>...]...
#             [DEFINES <NAME[=VALUE]>...] [INCLUDE_DIRS <folder>...] [OPTIONS <NVRTC option>...]
#             [INSTANTIATE <kernel>...] [CUBINS <SM>...] [PREBUILT <cubin>...]
#             [NO_LOWERING] [ASSUME_SAFE] [LTO] [NO_SOURCE] [TUNING <file>] [PACKAGE <file>])
# Embeds one module in <target>, which can then include "<name>.h". See docs/cmake.md.
include_guard(GLOBAL)
cmake_policy(PUSH)
cmake_policy(VERSION 3.22)

# Adds "<option>=<value>" to `command` for each value, and for each that a generator expression
# gives, which may be none.
function(_anysm_pass option values)
  foreach(value IN LISTS values)
    if(value MATCHES "\\$<")
      set(value "$<FILTER:${value},INCLUDE,.>")
      list(APPEND command "$<$<NOT:$<STREQUAL:${value},>>:${option}=>$<JOIN:${value},$<SEMICOLON>${option}=>")
    else()
      list(APPEND command "${option}=${value}")
    endif()
  endforeach()
  set(command "${command}" PARENT_SCOPE)
endfunction()

# Adds a --variant to `command` for each file in the VARIANT groups, and the file to `inputs`.
function(_anysm_pass_variants keywords)
  set(expected "")
  foreach(word IN LISTS ARGN)
    if(word IN_LIST keywords AND expected MATCHES "^(name|range|file)$")
      break()
    elseif(word STREQUAL "VARIANT")
      set(expected name)
    elseif(word IN_LIST keywords)
      set(expected "")
    elseif(expected STREQUAL "name")
      set(variant "${word}")
      set(expected range)
    elseif(expected STREQUAL "range")
      string(APPEND variant ":${word}")
      set(expected file)
    elseif(expected)
      list(APPEND command "--variant=${variant}:${word}")
      if(NOT word MATCHES "^-D")
        list(APPEND inputs "${word}")
      endif()
      set(expected more)
    endif()
  endforeach()
  if(expected MATCHES "^(name|range|file)$")
    message(FATAL_ERROR "anysm_embed: VARIANT takes a name, a range of SMs and at least one file")
  endif()
  set(command "${command}" PARENT_SCOPE)
  set(inputs "${inputs}" PARENT_SCOPE)
endfunction()

# Sets `tool` to the file that embeds, and `runner` to what runs it. Only the target's own tool
# compiles for the target's ABI, so it is preferred wherever it can be run.
function(_anysm_choose_tool)
  set(own anysm::tool)
  if(TARGET anysm_embedder) # anysm is part of this build, and its tool embeds kernels itself
    set(own anysm_embedder)
  endif()
  set(tool "$<TARGET_FILE:${own}>" PARENT_SCOPE)
  set(runner "" PARENT_SCOPE)
  if(NOT ANYSM_HOST_TOOL)
    if(NOT CMAKE_CROSSCOMPILING OR (CMAKE_SYSTEM_NAME STREQUAL CMAKE_HOST_SYSTEM_NAME AND
       CMAKE_SYSTEM_PROCESSOR MATCHES "^(${CMAKE_HOST_SYSTEM_PROCESSOR})?$"))
      return()
    elseif(CMAKE_CROSSCOMPILING_EMULATOR)
      set(runner "${CMAKE_CROSSCOMPILING_EMULATOR}" PARENT_SCOPE)
      return()
    endif()
    find_program(ANYSM_HOST_TOOL anysm NO_CMAKE_FIND_ROOT_PATH NO_CMAKE_PATH
      DOC "An anysm that runs on the machine that builds")
  endif()
  if(NOT ANYSM_HOST_TOOL)
    message(FATAL_ERROR "anysm_embed: a cross build needs CMAKE_CROSSCOMPILING_EMULATOR, or "
      "ANYSM_HOST_TOOL set to an anysm that runs on this machine")
  endif()
  set(tool "${ANYSM_HOST_TOOL}" PARENT_SCOPE)
endfunction()

# Adds the target's definitions and include folders to `command`, if one of `inputs` is source. They
# go through a file, since only file(GENERATE) evaluates them for a language.
function(_anysm_pass_target target stem)
  set(sources ${inputs})
  list(FILTER sources EXCLUDE REGEX "\\.(ptx|cubin|fatbin|ltoir|anysm)$")
  if(NOT sources)
    return()
  endif()
  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  foreach(candidate IN ITEMS C CXX CUDA)
    if(candidate IN_LIST languages)
      set(language ${candidate})
    endif()
  endforeach()
  set(defines "$<FILTER:$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>,INCLUDE,.>")
  # The folder with the generated headers must not shadow a kernel's header of the same name.
  set(folders "$<FILTER:$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>,EXCLUDE,^$|/anysm_embed/>")
  set(file "${stem}-$<CONFIG>.flags")
  file(GENERATE OUTPUT "${file}" CONTENT "-D$<JOIN:${defines},\n-D>\n-I$<JOIN:${folders},\n-I>\n"
    CONDITION $<COMPILE_LANGUAGE:${language}> TARGET ${target})
  set(command "${command};--target-flags=${file}" PARENT_SCOPE)
  set(inputs ${inputs} "${file}" PARENT_SCOPE)
endfunction()

function(anysm_embed target)
  set(flags NO_LOWERING ASSUME_SAFE LTO NO_SOURCE)
  set(lists SOURCES VARIANT DEFINES INCLUDE_DIRS OPTIONS INSTANTIATE CUBINS PREBUILT)
  cmake_parse_arguments(arg "${flags}" "NAME;PACKAGE;TUNING" "${lists}" ${ARGN})
  if(DEFINED arg_UNPARSED_ARGUMENTS OR NOT TARGET "${target}" OR
     NOT (DEFINED arg_SOURCES OR DEFINED arg_VARIANT))
    message(FATAL_ERROR "usage: anysm_embed(<existing target> NAME <name> SOURCES <file>...)")
  elseif(NOT arg_NAME MATCHES "^[A-Za-z_][A-Za-z0-9_.-]*$")
    message(FATAL_ERROR "anysm_embed: the NAME '${arg_NAME}' cannot be made a C identifier")
  endif()

  _anysm_choose_tool()
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/anysm_embed/${target}")
  set(stem "${folder}/${arg_NAME}")
  set(source "${stem}.cpp")
  if(NOT CMAKE_CXX_COMPILER_LOADED)
    set(source "${stem}.c")
  endif()
  set(outputs "${source}" "${stem}.h")
  set(inputs ${arg_SOURCES} ${arg_PREBUILT})
  set(command "--name=${arg_NAME}" "--source=${source}" "--header=${stem}.h" "--depfile=${stem}.d")
  if(DEFINED arg_PACKAGE)
    cmake_path(ABSOLUTE_PATH arg_PACKAGE BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
    list(APPEND command "--output=${arg_PACKAGE}")
    list(APPEND outputs "${arg_PACKAGE}")
  endif()
  _anysm_pass(--tuning "${arg_TUNING}")
  _anysm_pass(--define "${arg_DEFINES}")
  _anysm_pass(--include-dir "${arg_INCLUDE_DIRS}")
  _anysm_pass(--option "${arg_OPTIONS}")
  _anysm_pass(--kernel "${arg_INSTANTIATE}")
  _anysm_pass(--cubin "${arg_CUBINS}")
  _anysm_pass(--prebuilt "${arg_PREBUILT}")
  _anysm_pass_variants("NAME;PACKAGE;TUNING;${flags};${lists}" ${ARGN})
  _anysm_pass_target(${target} "${stem}")
  foreach(flag IN LISTS flags)
    if(arg_${flag})
      string(TOLOWER "--${flag}" option)
      string(REPLACE "_" "-" option "${option}")
      list(APPEND command "${option}")
    endif()
  endforeach()

  file(MAKE_DIRECTORY "${folder}")
  add_custom_command(OUTPUT ${outputs}
    COMMAND ${runner} ${tool} embed ${command} ${arg_SOURCES}
    DEPENDS ${tool} ${inputs} ${arg_TUNING} DEPFILE "${stem}.d"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Embedding ${arg_NAME}" COMMAND_EXPAND_LISTS VERBATIM)
  # A target of its own lets the call stand in another folder than <target>.
  add_custom_target(${target}_embed_${arg_NAME} DEPENDS ${outputs})
  add_dependencies(${target} ${target}_embed_${arg_NAME})
  set_source_files_properties("${source}" TARGET_DIRECTORY ${target} PROPERTIES
    GENERATED ON SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON)
  target_sources(${target} PRIVATE "${source}")
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${folder}>"
    "$<BUILD_INTERFACE:$<TARGET_PROPERTY:anysm::anysm,INTERFACE_INCLUDE_DIRECTORIES>>")
endfunction()

cmake_policy(POP)
