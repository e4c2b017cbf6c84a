#include "../launch.h"
#include "answer.h"

extern "C" int run_plugin() { return launch_answer(kernels::answer); }
