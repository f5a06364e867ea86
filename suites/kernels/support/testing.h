// What every test file needs.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/check.h"
#include "support/device_array.h"
#include "support/values.h"
