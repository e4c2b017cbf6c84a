#pragma once

#include <string>
#include <string_view>
#include <vector>

// Paths are UTF-8 strings. On Windows they may come with either slash, and are given back with
// forward ones. Only the last three functions ask the system. Each platform's folder has the code.
namespace anysm::base {

/// `name` inside `folder`; just `name` if that is absolute or `folder` is empty.
std::string join_path(std::string_view folder, std::string_view name);
/// "." for a bare name.
std::string parent_path(std::string_view path);
std::string file_name(std::string_view path);
/// In lower case, with its dot; empty if there is none.
std::string extension(std::string_view path);
/// Needs nothing of std::filesystem, whose code a cache hit would have to page in.
bool is_absolute(std::string_view path);
/// Without "." and "x/..", by text alone.
std::string normal_path(std::string_view path);
/// With a leading "~/" replaced by HOME, for a setting that no shell has expanded.
std::string expand_home(std::string path);
/// The paths of a list like PATH: between colons, or on Windows between semicolons.
std::vector<std::string> split_paths(std::string_view list);
std::string absolute_path(std::string_view path);
/// Absolute, with symbolic links resolved as far as the path exists.
std::string real_path(std::string_view path);
/// A name of this file or folder that NVIDIA's tools can open: on Windows they take only ASCII.
std::string path_for_tools(std::string path);

}  // namespace anysm::base
