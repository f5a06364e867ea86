#pragma once

#include <string>

// Loads a cubin or PTX through the driver, and runs `kernel(values)` as one block.
void load_and_run(const std::string& image, const char* kernel, int threads, void* values);
