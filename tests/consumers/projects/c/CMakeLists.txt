cmake_minimum_required(VERSION 3.16)
project(consumer C)
find_package(anysm 0.1 REQUIRED)
set(CMAKE_C_FLAGS "-std=c99 -Wall -Wextra -Wpedantic -Werror")

foreach(library IN ITEMS anysm anysm_static)
  add_executable(with_${library} main.c)
  target_link_libraries(with_${library} anysm::${library} ${CMAKE_DL_LIBS})
endforeach()

# The module's own define overrides the target's.
target_compile_definitions(with_anysm PRIVATE BASE=99)
anysm_embed(with_anysm NAME answer SOURCES ../kernels/answer.cu PACKAGE anysm.anysm
  DEFINES BASE=10 INCLUDE_DIRS ../kernels/include INSTANTIATE "answer<4, int>")

# This one gets all from its target, also what is added after the call.
anysm_embed(with_anysm_static NAME answer SOURCES ../kernels/answer.cu PACKAGE anysm_static.anysm
  INSTANTIATE "answer<4, int>")
add_library(offsets INTERFACE)
target_include_directories(offsets INTERFACE ../kernels/include)
target_link_libraries(with_anysm_static offsets)
target_compile_definitions(with_anysm_static PRIVATE BASE=10 "GREETING=\"a b\"")
