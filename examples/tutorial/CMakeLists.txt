cmake_minimum_required(VERSION 3.22)
project(tutorial C CXX)
find_package(anysm REQUIRED)
find_package(CUDAToolkit REQUIRED) # only for this program's memory

add_executable(saxpy main.cpp)
target_link_libraries(saxpy PRIVATE anysm::anysm CUDA::cudart_static)
anysm_embed(saxpy NAME saxpy SOURCES saxpy.cu INSTANTIATE "saxpy<float>" PACKAGE saxpy.anysm)
