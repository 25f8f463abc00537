#include "warps.h"
