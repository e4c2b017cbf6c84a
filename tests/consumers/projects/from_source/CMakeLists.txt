cmake_minimum_required(VERSION 3.22)
project(consumer C CXX)

# Both routes use the same folders, so that the library is built only once.
if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(anysm GIT_REPOSITORY "${REPOSITORY}" GIT_TAG main)
  FetchContent_MakeAvailable(anysm)
else()
  add_subdirectory("${CMAKE_BINARY_DIR}/_deps/anysm-src" _deps/anysm-build)
endif()

add_executable(with_anysm ../c/main.c)
target_link_libraries(with_anysm anysm::anysm ${CMAKE_DL_LIBS})
add_executable(with_anysm_static main.cpp)
target_link_libraries(with_anysm_static anysm::anysm_static)
foreach(program IN ITEMS with_anysm with_anysm_static)
  anysm_embed(${program} NAME answer SOURCES ../kernels/answer.cu
    DEFINES BASE=10 INCLUDE_DIRS ../kernels/include INSTANTIATE "answer<4, int>")
endforeach()
