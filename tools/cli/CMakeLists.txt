# Objects and not archives: nothing refers to a command, so a linker would leave it out.
set(frame_sources command.cpp command_line.cpp commands/embed.cpp commands/embed_code.cpp
  commands/inputs.cpp)
add_library(anysm_frame OBJECT ${frame_sources})
anysm_use_settings(anysm_frame)
target_include_directories(anysm_frame PUBLIC ..)
target_include_directories(anysm_frame SYSTEM
  PUBLIC ${ANYSM_JSON_INCLUDE} PRIVATE ${ANYSM_CLI11_INCLUDE})
target_link_libraries(anysm_frame PUBLIC anysm_fleet)

# The tool with no command but embed, for anysm_embed() in this build: the whole tool needs that.
add_executable(anysm_embedder main.cpp)
anysm_use_settings(anysm_embedder)
target_link_libraries(anysm_embedder PRIVATE anysm_frame)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.cpp)
list(REMOVE_ITEM sources main.cpp ${frame_sources})
add_library(anysm_commands OBJECT ${sources})
anysm_use_settings(anysm_commands)
target_include_directories(anysm_commands SYSTEM PRIVATE
  ${ANYSM_MINIZIP_INCLUDE} ${ANYSM_ZLIB_INCLUDE})
target_link_libraries(anysm_commands PUBLIC anysm_frame ${ANYSM_MINIZIP_LIBRARY} ${ANYSM_ZLIB_LIBRARY})
target_sources(anysm_commands INTERFACE $<TARGET_OBJECTS:anysm_frame>)
include(GNUInstallDirs)
file(RELATIVE_PATH library_folder "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
target_compile_definitions(anysm_commands PRIVATE "ANYSM_LIBRARY_FOLDER=\"${library_folder}\"")
# CLI11 is slow to compile and its work takes no time, so it has one file, which is barely
# optimised. At -O0 its copies of std::string's functions would be linked in for the whole tool.
set_source_files_properties(command_line.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS "$<$<PLATFORM_ID:Linux>:-Og>")
set_source_files_properties(command.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_DEFINITIONS "ANYSM_TOOL_VERSION=\"${PROJECT_VERSION}\"")

add_executable(anysm_cli main.cpp)
anysm_use_settings(anysm_cli)
set_target_properties(anysm_cli PROPERTIES OUTPUT_NAME anysm)
target_link_libraries(anysm_cli PRIVATE anysm_commands)
if(TARGET anysm_hooks_library)
  add_dependencies(anysm_cli anysm_hooks_library)
endif()
add_executable(anysm::tool ALIAS anysm_cli)

if(ANYSM_BUILD_DEMO)
  add_subdirectory(../demo demo)
endif()
