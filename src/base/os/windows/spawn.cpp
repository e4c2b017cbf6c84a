#include "base/os/windows/spawn.hpp"

#include <cerrno>

#include "base/hash.hpp"
#include "base/os/file_calls.hpp"
#include "base/os/system.hpp"
#include "base/path.hpp"
#include "base/strings.hpp"

namespace anysm::base {

// Backslashes count double before a quote, and only there.
std::wstring command_line(const std::vector<std::string>& arguments) {
  std::string line;
  for (const std::string& argument : arguments) {
    line += line.empty() ? "\"" : " \"";
    size_t backslashes = 0;
    for (const char c : argument) {
      if (c == '"') line.append(backslashes + 1, '\\');
      backslashes = c == '\\' ? backslashes + 1 : 0;
      line += c;
    }
    line.append(backslashes, '\\').push_back('"');
  }
  return wide(line);
}

HANDLE spawn(const Spawn& child) {
  const std::string& program = child.arguments.front();
  const Descriptor no_input = open_file("NUL", Open::input);
  std::vector<HANDLE> handles{handle_of(no_input), child.output};
  if (child.kept != nullptr) handles.push_back(child.kept);
  for (HANDLE handle : handles)
    SetHandleInformation(handle, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);

  SIZE_T size = 0;
  InitializeProcThreadAttributeList(nullptr, 1, 0, &size);
  std::vector<char> attributes(size);
  STARTUPINFOEXW start{};
  start.StartupInfo.cb = sizeof start;
  start.StartupInfo.dwFlags = STARTF_USESTDHANDLES | STARTF_FORCEOFFFEEDBACK;
  start.StartupInfo.hStdInput = handle_of(no_input);
  start.StartupInfo.hStdOutput = start.StartupInfo.hStdError = child.output;
  start.lpAttributeList = reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(attributes.data());
  constexpr DWORD kFlags = EXTENDED_STARTUPINFO_PRESENT | DETACHED_PROCESS | CREATE_SUSPENDED;
  PROCESS_INFORMATION started{};
  if (InitializeProcThreadAttributeList(start.lpAttributeList, 1, 0, &size) == FALSE ||
      UpdateProcThreadAttribute(start.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                                handles.data(), handles.size() * sizeof(HANDLE), nullptr,
                                nullptr) == FALSE ||
      CreateProcessW(wide_path(program).c_str(), command_line(child.arguments).data(), nullptr,
                     nullptr, TRUE, kFlags, nullptr, nullptr, &start.StartupInfo,
                     &started) == FALSE) {
    throw start_error(program);
  }
  DeleteProcThreadAttributeList(start.lpAttributeList);
  AssignProcessToJobObject(child.job, started.hProcess);
  ResumeThread(started.hThread);
  CloseHandle(started.hThread);
  return started.hProcess;
}

Error start_error(const std::string& program) {
  const DWORD code = GetLastError();
  succeeded(FALSE);
  const bool is_short = is_shortage(errno);
  const std::string text = base::format("cannot run '{}': {}", program, system_message(code));
  if (is_short) return shortage_error(text);
  return {ANYSM_ERROR_IO, text,
          "check that it is a program for this machine, and that it may be run"};
}

ProgramFile::ProgramFile(const std::string& name, std::string_view program) {
  const std::string folder = join_path(temporary_files_folder(), "anysm");
  path_ = join_path(folder, base::format("{}-{}.exe", name, hash(program).hex().substr(0, 16)));
  if (hold_if_it_is(program)) return;
  make_folders(folder);
  // Others may be writing it as well, and it cannot be replaced once one of them holds it.
  constexpr int kAttempts = 5;
  std::string cause = "it keeps changing";
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    try {
      write_file(path_, program);
    } catch (const Error& error) {
      cause = error.cause();
    }
    if (hold_if_it_is(program)) return;
  }
  throw Error(ANYSM_ERROR_IO, base::format("cannot run '{}': {}", path_, cause),
              "set TMP to a writable folder");
}

bool ProgramFile::hold_if_it_is(std::string_view program) {
  Descriptor file = own_handle(CreateFileW(wide_path(path_).c_str(), GENERIC_READ, FILE_SHARE_READ,
                                           nullptr, OPEN_EXISTING, 0, nullptr));
  std::string content;
  if (!file || !file.read_up_to(content, program.size() + 1) || content != program) return false;
  held_ = std::move(file);
  return true;
}

}  // namespace anysm::base
