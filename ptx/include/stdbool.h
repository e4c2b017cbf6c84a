#pragma once

// bool, true and false are keywords in C++.
