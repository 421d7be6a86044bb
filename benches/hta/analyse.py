"""The peer's side of `benches/foreign.py`. Prints the seconds that it took, without its imports."""

import sys
import time

from hta.trace_analysis import TraceAnalysis  # type: ignore[import-not-found]

start = time.perf_counter()
analysis = TraceAnalysis(trace_dir=sys.argv[1])
analysis.get_temporal_breakdown(visualize=False)
analysis.get_gpu_kernel_breakdown(visualize=False)
analysis.get_comm_comp_overlap(visualize=False)
print(time.perf_counter() - start)
