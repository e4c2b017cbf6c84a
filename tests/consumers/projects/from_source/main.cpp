#include "../launch.h"
#include "answer.h"

int main() { return launch_answer(kernels::answer); }
