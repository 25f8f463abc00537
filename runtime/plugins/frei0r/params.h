// A filter's params as frei0r has them: numbers from 0 to 1.
#pragma once

#include "../filter.h"

namespace aotpack::video::frei0r {

int count_params(const Filter& filter);

// The position in Filter::options of frei0r's param `index`, or -1.
int64 option_of(const Filter& filter, int index);

bool is_switch(const Filter& filter, const Option& option);

// A param with no range to scale onto takes the number as it is. Either way the result is one that the filter accepts.
double from_host(const Option& option, double number);
double to_host(const Option& option, double value);

}  // namespace aotpack::video::frei0r
