#include "../../aotpack/device/qualifiers.h"
