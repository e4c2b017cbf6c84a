#pragma once

// What has happened to the process. Each question costs one atomic load.
namespace anysm::base {

/// From now on, exit_has_begun() turns true before any exit handler that is already registered
/// runs.
void watch_for_exit();
bool exit_has_begun();
/// Makes that true now. Linux only.
void note_exit();
/// Differs in a forked child from what it was in the parent.
unsigned fork_count();
/// Rises in the parent with each fork from the first call on.
unsigned forks_made();

}  // namespace anysm::base
