cmake_minimum_required(VERSION 3.22)
project(consumer CXX)
find_package(anysm REQUIRED)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-Wall -Wextra -Wpedantic -Werror)

add_library(kernels OBJECT plugin.cpp)
target_compile_definitions(kernels PRIVATE BASE=10 UNUSED)
anysm_embed(kernels NAME answer
  VARIANT new 80- ../kernels/answer.cu
  VARIANT usual all ../kernels/answer.cu
  DEFINES "$<TARGET_PROPERTY:kernels,COMPILE_DEFINITIONS>" "$<$<BOOL:0>:BASE=0>" "TEXT=\"a $b\""
  INCLUDE_DIRS ../kernels/include OPTIONS --use_fast_math INSTANTIATE "answer<4, int>" CUBINS 80)

add_library(host OBJECT host.cpp)
if(NOT WIN32) # where the static library keeps no symbol to itself
  target_sources(host PRIVATE decoys.cpp)
endif()
target_link_libraries(host PRIVATE kernels)
target_compile_definitions(host PRIVATE FMT_HEADER_ONLY SPDLOG_FMT_EXTERNAL)
target_include_directories(host SYSTEM PRIVATE ${OTHER_SPDLOG})

foreach(library IN ITEMS anysm anysm_static)
  add_executable(with_${library})
  target_link_libraries(with_${library} host kernels anysm::${library} ${CMAKE_DL_LIBS})
  set_target_properties(with_${library} PROPERTIES ENABLE_EXPORTS ON)
  add_library(plugin_with_${library} MODULE)
  target_link_libraries(plugin_with_${library} kernels anysm::${library} ${CMAKE_DL_LIBS})
endforeach()

add_executable(loader loader.cpp)
target_link_libraries(loader ${CMAKE_DL_LIBS} pthread)
