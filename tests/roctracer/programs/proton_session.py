"""proton_session.py SCENE_LIBRARY: two sessions of Proton on ROCTracer, into 0.hatchet and 1.hatchet."""

import ctypes
import sys

# Importing it through `triton` would load the whole compiler.
from libproton import proton

scene = ctypes.CDLL(sys.argv[1])
# Proton expects the framework to have started HIP.
scene.play(b"launches", 1)
for number in range(2):
    session = proton.start(str(number), "shadow", "tree", "roctracer", "")
    for name, launches in [("few", 3), ("many", 200 + number)]:
        scope = proton.record_scope()
        proton.enter_scope(scope, name)
        scene.play(b"launches", launches)
        proton.exit_scope(scope, name)
    proton.finalize(session, "hatchet")
