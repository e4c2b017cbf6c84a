// Part of libanysm_hooks.so. Only GNU ld makes a program that links it name the auditor. Without
// that, a driver that is among the program's own libraries is loaded with no hooks before it. So
// this starts the program again with LD_AUDIT.
#include <link.h>

#include "hooks/linux/names.hpp"
#include "hooks/linux/restart.hpp"

extern "C" char** environ;  // NOLINT(readability-redundant-declaration)

namespace {

using namespace anysm::hooks;

void restart_if_the_driver_has_no_hooks() {
  const char* own_path = nullptr;
  bool has_driver = false;
  for (const link_map* file = _r_debug.r_map; file != nullptr; file = file->l_next) {
    if (text_after(file->l_name, kMark) != nullptr) return;
    has_driver |= text_after(file->l_name, "/libcuda.so") != nullptr;
    if (file->l_ld == _DYNAMIC) own_path = file->l_name;
  }
  if (!has_driver || own_path == nullptr || was_restarted()) return;
  size_t folder_size = 0;
  for (size_t at = 0; own_path[at] != 0; ++at) {
    if (own_path[at] == '/') folder_size = at + 1;
  }
  static ShortText variable;
  restart_with(variable.add("LD_AUDIT=").add(own_path, folder_size).add("libanysm_audit.so").text(),
               0);
}

void do_nothing() {}

}  // namespace

// The loader calls this to bind the function below, which is after it has mapped the program's
// libraries and before it runs any. The C library has no environment until it has run, which tells
// that from a later dlopen.
extern "C" void (*anysm_hooks_when_mapped())() {
  if (environ == nullptr) restart_if_the_driver_has_no_hooks();
  return do_nothing;
}

extern "C" void anysm_hooks_bound_early() __attribute__((ifunc("anysm_hooks_when_mapped")));

__attribute__((constructor)) static void keep_it_bound() { anysm_hooks_bound_early(); }
