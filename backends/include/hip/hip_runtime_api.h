// HIP's host API. runtime/programs/ implements it, over whichever driver the machine has.
#pragma once

#include "../aotpack/host/copies.h"
#include "../aotpack/host/devices.h"
#include "../aotpack/host/errors.h"
#include "../aotpack/host/graphs.h"
#include "../aotpack/host/launches.h"
#include "../aotpack/host/memory.h"
#include "../aotpack/host/streams.h"
#include "hip_version.h"
