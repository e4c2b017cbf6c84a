#include "base/os/terminal.hpp"

#include <fcntl.h>
#include <io.h>

#include <cstdio>
#include <cstdlib>

#include "base/os/windows/win32.hpp"
// It needs windows.h first.
#include <shellapi.h>

namespace anysm::base {

std::optional<unsigned> terminal_width() {
  HANDLE output = GetStdHandle(STD_OUTPUT_HANDLE);
  DWORD mode = 0;
  CONSOLE_SCREEN_BUFFER_INFO screen{};
  if (GetConsoleMode(output, &mode) == FALSE ||
      SetConsoleMode(output, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING) == FALSE ||
      GetConsoleScreenBufferInfo(output, &screen) == FALSE) {
    return std::nullopt;
  }
  return screen.srWindow.Right - screen.srWindow.Left + 1;
}

bool errors_go_to_terminal() {
  DWORD mode = 0;
  return GetConsoleMode(GetStdHandle(STD_ERROR_HANDLE), &mode) != FALSE;
}

std::vector<std::string> start_console_program(int count, char** /*arguments*/) {
  for (FILE* stream : {stdout, stderr}) _setmode(_fileno(stream), _O_BINARY);
  static const UINT kCodePageBefore = GetConsoleOutputCP();  // the console outlives the program
  SetConsoleOutputCP(CP_UTF8);
  static_cast<void>(std::atexit([] {
    std::fflush(nullptr);
    SetConsoleOutputCP(kCodePageBefore);
  }));
  std::vector<std::string> words;
  wchar_t** whole = CommandLineToArgvW(GetCommandLineW(), &count);
  for (int i = 1; whole != nullptr && i < count; ++i) words.push_back(narrow(whole[i]));
  LocalFree(whole);
  return words;
}

}  // namespace anysm::base
