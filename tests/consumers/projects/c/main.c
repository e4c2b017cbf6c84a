#include "../launch.h"
#include "answer.h"

int main(void) { return launch_answer(kernels_answer); }
