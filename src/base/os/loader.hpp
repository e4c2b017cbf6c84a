#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// What the system's program loader knows. Nothing here loads a new library.
namespace anysm::base {

/// The files of the shared libraries in this process.
std::vector<std::string> loaded_libraries();
/// The shared library that holds this code; empty if the program itself does.
std::string own_library_path();
/// Keeps that library loaded for good, for a thread that goes on running its code.
void keep_own_library();
/// The program as it was started, before links were resolved: a virtual environment's Python.
std::string started_path();
/// Text that differs between programs in different folders, and stays when one is built again.
std::string program_place();
/// The folders searched for a bare library name, and those where the loader's index has a library
/// whose name starts with one of `prefixes`.
std::vector<std::string> loader_folders(const std::vector<std::string_view>& prefixes);

/// The ELF machine number of this process's CPU.
uint16_t host_machine();
/// As in /usr/lib/x86_64-linux-gnu.
const char* host_triplet();

}  // namespace anysm::base
