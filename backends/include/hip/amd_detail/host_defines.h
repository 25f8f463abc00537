#pragma once

#include "../../aotpack/device/qualifiers.h"
