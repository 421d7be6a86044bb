/* Clients name this header with its folder and without. SPDX-License-Identifier: MIT OR Apache-2.0 */
#include "roctracer/roctracer_hcc.h"
