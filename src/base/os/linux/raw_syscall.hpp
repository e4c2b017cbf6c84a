#pragma once

#include <sys/syscall.h>

namespace anysm::base {

/// A system call with no part of the C library in it: it sets no errno, touches no thread-local
/// storage, and cannot be intercepted. A failure gives minus the error's number.
template <class... Arguments>
[[gnu::always_inline]] inline long raw_syscall(long number, Arguments... arguments) {
  const long words[5] = {(long)arguments...};  // NOLINT: they are numbers, pointers and nullptr
#if defined(__x86_64__)
  register long fourth asm("r10") = words[3];
  register long fifth asm("r8") = words[4];
  asm volatile("syscall"
               : "+a"(number)
               : "D"(words[0]), "S"(words[1]), "d"(words[2]), "r"(fourth), "r"(fifth)
               : "rcx", "r11", "memory");
  return number;
#elif defined(__aarch64__)
  register long call asm("x8") = number;
  register long first asm("x0") = words[0];
  register long second asm("x1") = words[1];
  register long third asm("x2") = words[2];
  register long fourth asm("x3") = words[3];
  register long fifth asm("x4") = words[4];
  asm volatile("svc 0"
               : "+r"(first)
               : "r"(call), "r"(second), "r"(third), "r"(fourth), "r"(fifth)
               : "memory");
  return first;
#else
#error "anysm runs on x86-64 and aarch64"
#endif
}

}  // namespace anysm::base
