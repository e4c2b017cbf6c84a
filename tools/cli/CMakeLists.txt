find_package(CLI11 REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)

# Objects and not an archive: nothing refers to a command, so a linker would leave it out.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM sources "${CMAKE_CURRENT_SOURCE_DIR}/main.cpp")
add_library(anysm_commands OBJECT ${sources})
anysm_use_settings(anysm_commands)
target_include_directories(anysm_commands PUBLIC ..)
target_link_libraries(anysm_commands PUBLIC nlohmann_json::nlohmann_json PRIVATE CLI11::CLI11)
foreach(layer IN ITEMS capi runtime build cuda ptx cache target)
  if(TARGET anysm_${layer})
    target_link_libraries(anysm_commands PUBLIC anysm_${layer})
  endif()
endforeach()
# CLI11 is slow to compile and its work takes no time, so it has one file, which is not optimised.
set_source_files_properties(command_line.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS "-O0;-U_FORTIFY_SOURCE")
set_source_files_properties(command.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_DEFINITIONS "ANYSM_TOOL_VERSION=\"${PROJECT_VERSION}\"")

add_executable(anysm_cli main.cpp)
anysm_use_settings(anysm_cli)
set_target_properties(anysm_cli PROPERTIES OUTPUT_NAME anysm)
target_link_libraries(anysm_cli PRIVATE anysm_commands)
