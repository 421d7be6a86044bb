"""The cost of recording a storm of empty kernels, beside the least that any profiling layer must cost."""

from harness import build, build_storm, figures, interleave, ratios, recorded_figures, run, show

LAUNCHES = 200_000
ROUNDS = 21


def main() -> None:
    storm = [str(build_storm()), str(LAUNCHES)]
    layer = build("minimal_layer", "-shared", "-fPIC")

    def under_minimal_layer() -> float:
        result = figures(run(["env", f"OPENCL_LAYERS={layer}", *storm]))
        if result.get("timed_by_layer") != LAUNCHES:
            raise SystemExit(f"the minimal layer missed launches: {result}")
        return result["launch_ns"]

    untraced, minimal, recorded = interleave(
        ROUNDS,
        lambda: figures(run(storm))["launch_ns"],
        under_minimal_layer,
        lambda: recorded_figures(storm, "kernels", LAUNCHES)["launch_ns"],
    )
    show("untraced, for each launch", [ns / 1000 for ns in untraced], "us")
    show("minimal profiling layer / untraced", ratios(minimal, untraced), "x")
    show("kernscope / untraced", ratios(recorded, untraced), "x", at_most=1.25)


if __name__ == "__main__":
    main()
