// Loads a plugin, runs it and unloads it: three times on threads that then end, and once more.
#ifdef _WIN32
#include <windows.h>
#else
#include <dlfcn.h>
#include <unistd.h>
#endif

#include <cstdio>
#include <filesystem>
#include <thread>

namespace {

bool run_once(const char* path) {
  std::filesystem::remove_all("cache");  // so that it compiles each time
#ifdef _WIN32
  HMODULE plugin = LoadLibraryA(path);
  if (plugin == nullptr) return std::puts("it cannot be loaded"), false;
  auto* const function = reinterpret_cast<void*>(GetProcAddress(plugin, "run_plugin"));
  const int status = reinterpret_cast<int (*)()>(function)();
  return FreeLibrary(plugin) != FALSE && status == 0;
#else
  void* plugin = dlopen(path, RTLD_NOW);
  if (plugin == nullptr) return std::puts(dlerror()), false;
  const int status = reinterpret_cast<int (*)()>(dlsym(plugin, "run_plugin"))();
  return dlclose(plugin) == 0 && status == 0;
#endif
}

}  // namespace

int main(int, char** argv) {
  bool ok = true;
  for (int round = 0; ok && round < 3; ++round) std::thread([&] { ok = run_once(argv[1]); }).join();
  ok = ok && run_once(argv[1]);
  std::fflush(stdout);
#ifndef _WIN32
  if (fork() == 0) _exit(0);  // runs any fork handler that was left behind
#endif
  return ok ? 0 : 1;
}
