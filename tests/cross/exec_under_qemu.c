/* Preloaded into programs for Arm under QEMU, which cannot start another such program unless the
 * kernel has been told of QEMU. This starts it under a QEMU of its own, so that the real compiler
 * processes and the real ptxas run. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include <elf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int is_for_arm(const char* path) {
  Elf64_Ehdr header = {0};
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  const int has_header = read(file, &header, sizeof header) == sizeof header;
  close(file);
  return has_header && memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 &&
         header.e_machine == EM_AARCH64 && access(path, X_OK) == 0;
}

static size_t count_of(char* const* list) {
  size_t count = 0;
  while (list[count] != NULL) ++count;
  return count;
}

int execve(const char* path, char* const arguments[], char* const environment[]) {
  char* variables[count_of(environment) + 1]; /* without this library, which is not for the host */
  size_t kept = 0;
  for (char* const* variable = environment; *variable != NULL; ++variable) {
    if (strncmp(*variable, "LD_PRELOAD=", strlen("LD_PRELOAD=")) != 0)
      variables[kept++] = *variable;
  }
  variables[kept] = NULL;
  if (!is_for_arm(path)) return (int)syscall(SYS_execve, path, arguments, variables);

  const char descriptors[] = "/proc/self/fd/";
  if (strncmp(path, descriptors, strlen(descriptors)) == 0) {
    fcntl(atoi(path + strlen(descriptors)), F_SETFD, 0); /* QEMU has yet to open it */
  }
  const size_t count = count_of(arguments);
  const char* words[count + 4];
  memcpy(words, (const char*[]){QEMU, "-0", arguments[0], path}, 4 * sizeof(char*));
  memcpy(words + 4, arguments + 1, count * sizeof(char*));
  return (int)syscall(SYS_execve, QEMU, words, variables);
}

int execv(const char* path, char* const arguments[]) { return execve(path, arguments, environ); }
