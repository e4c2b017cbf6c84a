#pragma once

#ifndef NOMINMAX
#define NOMINMAX
#endif
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include <string>
#include <string_view>

#include "base/os/descriptor.hpp"

// Between anysm's UTF-8, descriptors and errno, and Windows' UTF-16, handles and error codes.
namespace anysm::base {

std::wstring wide(std::string_view text);
std::string narrow(std::wstring_view text);
/// With backslashes, and in the form that lifts the limit of 260 characters where that is near.
std::wstring wide_path(std::string_view path);
/// The reverse.
std::string narrow_path(std::wstring_view path);

/// Calls a function that fills a buffer and gives the text's length, or the size that it needs.
template <class Fill>
std::wstring filled_text(Fill fill) {
  for (std::wstring text(MAX_PATH, L'\0');; text.resize(text.size() * 2)) {
    const DWORD size = fill(text.data(), static_cast<DWORD>(text.size()));
    if (size < text.size()) return text.substr(0, size);
  }
}

inline HANDLE handle_of(const Descriptor& descriptor) { return LongToHandle(descriptor.number()); }
/// Owns what a call returned, or else sets errno.
Descriptor own_handle(HANDLE handle);
/// Passes a call's result on, and sets errno if it failed.
bool succeeded(BOOL result);
std::string system_message(DWORD code);
std::string temporary_files_folder();
/// Null stands for the program.
std::string module_path(HMODULE module);

}  // namespace anysm::base
