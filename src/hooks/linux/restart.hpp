#pragma once

#include <cstddef>

// The loader reads its settings before it loads anything. When one of the small libraries finds
// that a program needs another setting, and none of the program's code has run, it starts the
// program again with that variable. The auditor then takes the variable out of the environment, so
// that neither the program nor its children see it. All this runs before the C library has started,
// and so uses none of it.
namespace anysm::hooks {

/// Builds a line of text, and cuts it off where there is no more room.
class ShortText {
 public:
  ShortText& add(const char* text, size_t most = ~size_t{0});
  ShortText& add_number(size_t number);
  void clear() { size_ = 0; }
  char* text() {
    text_[size_] = 0;
    return text_;
  }

 private:
  char text_[4400] = {};
  size_t size_ = 0;
};

/// What follows `start` in the text, or null if that is not in it.
const char* text_after(const char* text, const char* start);
size_t number_at(const char* text);

/// The environment that the process was started with.
char** first_environment();

/// Starts the program again with one more variable. `note` is for noted_at_restart(). It returns
/// only if that cannot be done.
void restart_with(char* variable, size_t note);
/// Whether the program has been started again.
bool was_restarted();
/// Of the last restart; 0 if there was none.
size_t noted_at_restart();
/// Makes the environment and the process's name what they were before any restart.
void hide_restarts();

}  // namespace anysm::hooks
