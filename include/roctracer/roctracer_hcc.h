/* The former name of roctracer_hip.h.
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0
 */
#include "roctracer_hip.h"
