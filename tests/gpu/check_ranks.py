"""Jobs of several processes, under their usual launchers."""

import shutil
import socket
import sys

from case import Skip, gpu_case
from compiler import PROGRAMS
from expectations import by_name, expect_nothing_lost


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


@gpu_case(slow=True, needs=["torch"])
def torchrun(case):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    address = ["--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    command = [*launcher, *address, PROGRAMS / "two_ranks.py"]
    facts = case.record(*command, env={"GLOO_SOCKET_IFNAME": "lo"}, timeout=120).facts()
    report = case.report()
    expect_nothing_lost(case, report)
    case.equal(
        "(pid, kernels) of each rank",
        {device["rank"]: (device["pid"], device["kernels"]) for device in report["devices"]},
        {0: (facts["rank 0"], 10), 1: (facts["rank 1"], 20)},
    )
    kernels = by_name(report["kernels"])
    case.equal("sine kernels", [count for name, count in kernels.items() if "sin_kernel" in name], [30])


@gpu_case()
def mpirun_with_one_folder(case):
    if not shutil.which("mpirun"):
        raise Skip("needs mpirun")
    # Open MPI refuses root, and more ranks than it counts cores, unless told otherwise.
    permissions = {
        "OMPI_ALLOW_RUN_AS_ROOT": 1,
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": 1,
        "OMPI_MCA_rmaps_base_oversubscribe": 1,
    }
    record = [case.kernscope, "record", "-o", case.capture, "--", case.program("endings.cu"), "return"]
    case.run("mpirun", "-n", 2, *record, env=permissions)
    report = case.report()
    expect_nothing_lost(case, report)
    ranks = [(device["rank"], device["kernels"]) for device in report["devices"]]
    case.equal("(rank, kernels) of each device", sorted(ranks, key=str), [(0, 100), (1, 100)])

    # Another job may not join.
    case.run(*record, status=125)
    case.equal("kernel counts after a refusal", by_name(case.report()["kernels"]), {"finished": 200})
