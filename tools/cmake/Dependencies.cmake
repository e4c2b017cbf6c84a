# Finds every library that the build needs, and names all that are missing at once. Each becomes
# ANYSM_<NAME>_INCLUDE and, if it is linked, ANYSM_<NAME>_LIBRARY; either may be given by hand.
set(ANYSM_LINKED_LIBRARIES "")
set(ANYSM_COMPILED_IN "")
set(missing "")

# anysm_need(<NAME> <header> PACKAGE <CMake package> <target>... NAMES <Debian> <conda> <vcpkg>
#            [LIBRARY <name>] [OPENED_AT_RUN_TIME] [UNLESS <option>])
# A package only says where to look. Its targets are not linked, since they would bring in shared
# libraries and definitions, and fmt and spdlog are compiled in under other names.
function(anysm_need name header)
  cmake_parse_arguments(arg OPENED_AT_RUN_TIME "LIBRARY;UNLESS" "PACKAGE;NAMES" ${ARGN})
  list(POP_FRONT arg_PACKAGE package)
  set(hints "")
  if(package AND NOT ANYSM_${name}_INCLUDE)
    list(GET arg_PACKAGE 0 first_target)
    if(NOT TARGET ${first_target})
      find_package(${package} QUIET CONFIG)
    endif()
    foreach(target IN LISTS arg_PACKAGE)
      if(TARGET ${target})
        get_target_property(folders ${target} INTERFACE_INCLUDE_DIRECTORIES)
        string(REGEX REPLACE "\\$<BUILD_INTERFACE:([^>]*)>" "\\1" folders "${folders}")
        list(APPEND hints ${folders})
      endif()
    endforeach()
  endif()
  find_path(ANYSM_${name}_INCLUDE ${header} HINTS ${hints} PATH_SUFFIXES stb)
  set(found "${ANYSM_${name}_INCLUDE}")
  if(found AND arg_LIBRARY)
    find_library(ANYSM_${name}_LIBRARY NAMES lib${arg_LIBRARY}.a ${arg_LIBRARY} NAMES_PER_DIR
      HINTS "${found}/../lib")
    set(found "${ANYSM_${name}_LIBRARY}")
    set(ANYSM_LINKED_LIBRARIES ${ANYSM_LINKED_LIBRARIES} "${found}" PARENT_SCOPE)
  endif()
  set(ANYSM_${name}_PACKAGES ${arg_NAMES} PARENT_SCOPE)
  set(ANYSM_${name}_HEADER ${header} PARENT_SCOPE)
  if(NOT found)
    set(missing ${missing} ${name} PARENT_SCOPE)
    set(ANYSM_${name}_UNLESS ${arg_UNLESS} PARENT_SCOPE)
  elseif(NOT arg_OPENED_AT_RUN_TIME)
    set(ANYSM_COMPILED_IN ${ANYSM_COMPILED_IN} ${name} PARENT_SCOPE)
  endif()
endfunction()

anysm_need(FMT fmt/core.h PACKAGE fmt fmt::fmt NAMES libfmt-dev fmt fmt)
anysm_need(SPDLOG spdlog/logger.h PACKAGE spdlog spdlog::spdlog NAMES libspdlog-dev spdlog spdlog)
anysm_need(XXHASH xxhash.h PACKAGE xxHash xxHash::xxhash NAMES libxxhash-dev xxhash xxhash)
anysm_need(ZSTD zstd.h PACKAGE zstd zstd::libzstd_shared zstd::libzstd_static
  NAMES libzstd-dev zstd zstd LIBRARY zstd)
anysm_need(LZ4 lz4.h PACKAGE lz4 LZ4::lz4_shared LZ4::lz4_static lz4::lz4
  NAMES liblz4-dev lz4-c lz4 LIBRARY lz4)
# anysm_embed() needs the tool, so these three are not optional.
anysm_need(CLI11 CLI/CLI.hpp PACKAGE CLI11 CLI11::CLI11 NAMES libcli11-dev cli11 cli11)
anysm_need(JSON nlohmann/json.hpp PACKAGE nlohmann_json nlohmann_json::nlohmann_json
  NAMES nlohmann-json3-dev nlohmann_json nlohmann-json)
anysm_need(ARCHIVE archive.h NAMES libarchive-dev libarchive libarchive OPENED_AT_RUN_TIME)
if(ANYSM_HTTP)
  anysm_need(CURL curl/curl.h NAMES libcurl4-openssl-dev libcurl curl OPENED_AT_RUN_TIME
    UNLESS ANYSM_HTTP)
  if(NOT WIN32)
    anysm_need(MBEDCRYPTO mbedtls/md.h PACKAGE MbedTLS MbedTLS::mbedcrypto
      NAMES libmbedtls-dev mbedtls mbedtls LIBRARY mbedcrypto UNLESS ANYSM_HTTP)
  endif()
endif()
if(ANYSM_BUILD_DEMO)
  anysm_need(STB stb_image_write.h NAMES libstb-dev stb stb UNLESS ANYSM_BUILD_DEMO)
endif()

if(missing)
  set(debian "sudo apt-get install")
  set(conda "conda install -c conda-forge")
  set(vcpkg "vcpkg install")
  set(ways_out "")
  foreach(name IN LISTS missing)
    set(managers debian conda vcpkg)
    foreach(manager package IN ZIP_LISTS managers ANYSM_${name}_PACKAGES)
      string(APPEND ${manager} " ${package}")
    endforeach()
    if(ANYSM_${name}_UNLESS)
      list(GET ANYSM_${name}_PACKAGES 2 library)
      string(APPEND ways_out " With -D${ANYSM_${name}_UNLESS}=OFF, ${library} is not needed.\n")
    endif()
  endforeach()
  message(FATAL_ERROR "anysm needs libraries that were not found. Install them with one of:\n"
    "   ${debian}\n   ${conda}\n   ${vcpkg}\n"
    " or name their prefix in CMAKE_PREFIX_PATH.\n${ways_out}")
endif()
