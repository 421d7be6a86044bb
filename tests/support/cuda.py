"""A stand-in CUDA driver, built against NVIDIA's real headers and CUPTI."""

import pytest

from support.commands import run
from support.paths import PROGRAMS, VENDOR

TOOLKITS = {
    12: ["cuda12/nvidia/cuda_cupti", "cuda12/nvidia/cuda_runtime", "cuda12/nvidia/cuda_nvcc"],
    13: ["cuda13/nvidia/cu13"],
}


@pytest.fixture(scope="module", params=TOOLKITS)
def stand_in(request, tmp_path_factory):
    folders = [VENDOR / folder for folder in TOOLKITS[request.param]]
    library = tmp_path_factory.mktemp("cupti") / "stand-in.so"
    run(
        *["cc", "-O1", "-shared", "-fPIC", "-Wl,-Bsymbolic", PROGRAMS / "cupti_stand_in.c", "-o", library],
        *[f"-I{folder}/include" for folder in folders],
        *[
            f"{folders[0]}/lib/libcupti.so.{request.param}",
            f"-Wl,-rpath,{folders[0]}/lib",
            "-ldl",
            "-pthread",
        ],
    )
    return {"KERNSCOPE_CUPTI": str(library)}
