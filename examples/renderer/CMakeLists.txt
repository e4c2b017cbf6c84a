cmake_minimum_required(VERSION 3.22)
project(renderer CXX)
find_package(anysm REQUIRED)

add_executable(renderer main.cpp film.cpp reference.cpp)
target_compile_features(renderer PRIVATE cxx_std_17)
target_link_libraries(renderer PRIVATE anysm::anysm ${CMAKE_DL_LIBS})

# A package each, since they are linked at run time. Each holds its source and its baseline PTX.
foreach(part IN ITEMS checker brushed_gold)
  anysm_embed(renderer NAME ${part} SOURCES kernels/${part}.cu)
endforeach()

set(RENDERER_TUNING "" CACHE FILEPATH "What `renderer --tune` wrote, to be shipped")
anysm_embed(renderer NAME integrator SOURCES kernels/integrator.cu DEFINES BLOCK_X=16 BLOCK_Y=8
  TUNING ${RENDERER_TUNING})
