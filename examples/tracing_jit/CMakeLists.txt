cmake_minimum_required(VERSION 3.22)
project(tracing_jit CXX)
find_package(anysm REQUIRED)

add_executable(tracing_jit main.cpp array.cpp codegen.cpp memory.cpp)
target_compile_features(tracing_jit PRIVATE cxx_std_17)
target_link_libraries(tracing_jit PRIVATE anysm::anysm ${CMAKE_DL_LIBS})
