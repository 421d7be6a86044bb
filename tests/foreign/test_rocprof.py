"""rocprof's files, against its own statistics and against each other."""

import csv
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from foreign.inputs import query, real, refusal, report, totals, work


def rocprof(name):
    return real(f"rocprof/{name}")


def rows(name):
    with rocprof(name).open() as file:
        return list(csv.DictReader(file))


def statistics(name):
    return {
        row["Name"].removesuffix(" [clone .kd]").removesuffix(".kd"): (
            int(row["Calls"]),
            int(row["TotalDurationNs"]),
        )
        for row in rows(name)
    }


@pytest.mark.parametrize("stem", ["v1/laplacian/results", "v1/sys-trace/result"])
def test_v1_csv_gives_rocprofs_statistics(stem):
    assert totals(report(rocprof(f"{stem}.csv"))["kernels"]) == statistics(f"{stem}.stats.csv")


@pytest.mark.parametrize("name", ["result.json", "result.db", "."])
def test_v1_trace_gives_rocprofs_statistics_once(name):
    trace = rocprof(f"v1/hip-trace/{name}")
    found = report(trace)
    assert totals(found["kernels"]) == statistics("v1/hip-trace/result.stats.csv")
    assert totals(found["calls"]) == statistics("v1/hip-trace/result.hip_stats.csv")
    copies = statistics("v1/hip-trace/result.copy_stats.csv")
    assert totals(found["copies"]) == {"HtoD": copies["CopyHostToDevice"], "DtoH": copies["CopyDeviceToHost"]}
    assert query("SELECT c.name FROM kernels JOIN calls c USING (correlation)", trace) == [
        ("hipLaunchKernel",)
    ]


@pytest.mark.parametrize(
    "name",
    ["v2/kernel-trace-mi300x.csv", "v2/counters-mi300a.csv", "v3/docs/kernel_trace.csv", "v3/counters/pmc_2"],
)
def test_each_dispatch_counts_once(name):
    table = name if name.endswith(".csv") else f"{name}/2761112_counter_collection.csv"
    times = {(int(row["Start_Timestamp"]), int(row["End_Timestamp"])) for row in rows(table)}
    assert query("SELECT start_ns, start_ns + duration_ns FROM kernels ORDER BY 1", rocprof(name)) == sorted(
        times
    )


def test_v3_tables_join_into_one_process():
    sql = "SELECT c.name, grid_x, grid_y, block_x FROM kernels JOIN calls c USING (process, correlation)"
    assert query(sql, rocprof("v3/trace")) == [("hsa_signal_store_screlease", 129, 65, 8)]
    assert report(*rocprof("v3/trace").iterdir()) == report(rocprof("v3/trace"))
    assert report(rocprof("v3/counters/pmc_1"))["devices"][0]["name"] == "AMD Instinct MI250X"


def test_v2_tables_join_into_one_process():
    Path("hip_api_trace_77.csv").write_text(
        "Domain,Function,Start_Timestamp,End_Timestamp,Correlation_ID\n\nHIP_API_DOMAIN,hipLaunchKernel,10,20,1\n"
    )
    Path("hcc_ops_trace_77.csv").write_text(
        "Domain,Operation,Kernel_Name,Start_Timestamp,Stop_Timestamp,Correlation_ID\n\n"
        'HIP_OPS_DOMAIN,KernelExecution,"f(int, int)",30,50,1\nHIP_OPS_DOMAIN,CopyDeviceToHost,,60,70,2\n'
    )
    Path("roctx_trace_77.csv").write_text(
        "Domain,ROCTX_ID,Message,Timestamp\nROCTX_DOMAIN,1,all,5\nROCTX_DOMAIN,1,,80\n"
    )
    found = report(".")
    assert [process["pid"] for process in found["processes"]] == [77]
    assert totals(found["kernels"] + found["copies"]) == {"f(int, int)": (1, 20), "DtoH": (1, 10)}
    assert [(row["name"], row["device_ns"]) for row in found["ranges"]] == [("all", 20)]


def test_v2_json_keeps_devices_apart_and_tells_ranges_from_calls():
    rows = ["CPU", "GPU", "COPY", "HIPBLITKERNELS"]
    events = [
        {"ph": "M", "name": "process_name", "pid": pid, "args": {"name": row}}
        for pid, row in enumerate(rows, 1)
    ]
    for row, tid, name, start, length, correlation in [
        ("CPU", 71, "step", 10, 90, 0),
        ("CPU", 71, "hipLaunchKernel", 20, 5, 1),
        ("CPU", 71, "hipLaunchKernel", 26, 2, 2),
        ("GPU", 3, "f", 30, 20, 1),
        ("GPU", 4, "f", 31, 20, 2),
        ("COPY", 1, "CopyDeviceToHost", 60, 10, 3),
        ("HIPBLITKERNELS", 3, "FillBuffer", 70, 4, 4),
        ("HIPBLITKERNELS", 3, "Marker", 80, 1, 5),
    ]:
        where = {"ph": "X", "cat": row, "pid": rows.index(row) + 1, "tid": tid}
        events.append(
            where | {"name": name, "ts": str(start), "dur": str(length), "args": {"cid": correlation}}
        )
    Path("77_output.json").write_text(json.dumps({"traceEvents": events}, indent=2, sort_keys=True))
    found = report("77_output.json")
    assert [(it["device"], it["kernels"], it["busy_ns"]) for it in found["devices"]] == [
        (2, 1, 30_000),
        (3, 1, 24_000),
    ]
    assert totals(found["calls"]) == {"hipLaunchKernel": (2, 7000)}
    assert [(it["name"], it["device_ns"]) for it in found["ranges"]] == [("step", 40_000)]


@pytest.mark.parametrize("change", ["semicolons", "no quotes", "utf-16", "no sig and obj"])
def test_a_csv_that_was_saved_again_reads_the_same(change):
    original = rocprof("v1/laplacian/results.csv")
    table = list(csv.reader(original.read_text().splitlines()))
    if change == "no sig and obj":
        table[1:] = [row[:15] + row[17:] for row in table[1:]]
    with open("copy.csv", "w", encoding="utf-16" if change == "utf-16" else "utf-8-sig", newline="") as file:
        if change == "no quotes":
            file.write("\n".join(map(",".join, table)))
        else:
            csv.writer(file, delimiter=";").writerows([["Laplacian", ""], [], *table, ["", ""], ["Total", 3]])
    assert report("copy.csv") == report(original)


def test_rounded_timestamps_are_told():
    found = report(rocprof("v2/counters-rounded-timestamps.csv"))
    assert not found["complete"]
    assert "rounded timestamps in 3 rows, such as 8.1097E+14 in line 2" in found["warnings"][0]


def test_files_with_no_timeline_get_their_cure():
    assert "--timestamp on" in refusal(rocprof("v1/counters"))
    assert "give the trace beside it" in refusal(rocprof("v1/laplacian/results.stats.csv"))


def check_small_run(path):
    """What both of the following tests write: a range, and in it a launch and a copy."""
    found = report(path)
    assert (found["complete"], found["warnings"]) == (True, [])
    assert [(it["host"], it["pid"], it["command"]) for it in found["processes"]] == [("node", 70, "app")]
    assert [(it["device"], it["name"]) for it in found["devices"]] == [(4, "MI300")]
    assert totals(found["kernels"] + found["calls"]) == {"f(int)": (1, 20), "hipLaunchKernel": (1, 5)}
    assert [(it["name"], it["bytes"]) for it in found["copies"]] == [("HtoD", 64)]
    assert [(it["name"], it["device_ns"]) for it in found["ranges"]] == [("step", 20)]
    assert query("SELECT thread, grid_x, block_x FROM kernels", path) == [(71, 4, 64)]


@pytest.mark.parametrize("sort_keys", [False, True])
def test_v3_json_with_calls_markers_and_copies(sort_keys):
    def record(kind, correlation, start, end, **more):
        times = {"start_timestamp": start, "end_timestamp": end}
        return (
            {"kind": kind, "operation": 0, "thread_id": 71, "correlation_id": {"internal": correlation}}
            | times
            | more
        )

    sizes = {"grid_size": {"x": 256, "y": 1, "z": 1}, "workgroup_size": {"x": 64, "y": 1, "z": 1}}
    kinds = {
        "HIP_RUNTIME_API": "hipLaunchKernel",
        "MARKER_CORE_API": "roctxRangePushA",
        "MEMORY_COPY": "MEMORY_COPY_HOST_TO_DEVICE",
    }
    process = {
        "metadata": {"pid": 70, "node": {"hostname": "node"}, "command": ["app"]},
        "agents": [{"id": {"handle": 9}, "type": 2, "logical_node_id": 4, "product_name": "MI300"}],
        "strings": {
            "buffer_records": [{"kind": kind, "operations": [name]} for kind, name in kinds.items()],
            "marker_api": [{"key": 1, "value": "step"}],
        },
        "kernel_symbols": [{"kernel_id": 3, "kernel_name": "_Z1fi.kd"}],
        "buffer_records": {
            "kernel_dispatch": [
                record(9, 2, 30, 50, dispatch_info={"agent_id": {"handle": 9}, "kernel_id": 3} | sizes)
            ],
            "hip_api": [record(0, 2, 20, 25)],
            "marker_api": [record(1, 1, 10, 90)],
            "memory_copy": [record(2, 3, 60, 70, bytes=64, dst_agent_id={"handle": 9})],
        },
    }
    Path("run").write_text(json.dumps({"rocprofiler-sdk-tool": [process]}, sort_keys=sort_keys))
    check_small_run("run")


ROCPD = {
    "string (id, string)": [
        (1, "hipLaunchKernel"),
        (2, "HIP_RUNTIME_API_EXT"),
        (3, "MARKER_CORE_RANGE_API"),
        (4, "roctxThreadRangeA"),
        (5, "MEMORY_COPY_HOST_TO_DEVICE"),
    ],
    "info_node (id, hostname)": [(1, "node")],
    "info_process (id, pid, command)": [(1, 70, "app")],
    "info_thread (id, tid)": [(1, 71)],
    "info_agent (id, type, logical_index, product_name)": [(1, "CPU", 0, "EPYC"), (2, "GPU", 4, "MI300")],
    "info_kernel_symbol (id, kernel_name, display_name, arch_vgpr_count)": [(1, "_Z1fi.kd", "f(int)", 8)],
    "event (id, category_id, stack_id, extdata)": [
        (1, 3, 1, '{"message": "step"}'),
        (2, 2, 2, "{}"),
        (3, None, 2, "{}"),
    ],
    "region (pid, tid, start, end, name_id, event_id)": [(1, 1, 10, 90, 4, 1), (1, 1, 20, 25, 1, 2)],
    "track (id, pid, tid, name_id)": [],
    "sample (track_id, timestamp, event_id)": [],
    "kernel_dispatch (pid, tid, agent_id, kernel_id, queue_id, stream_id, start, end, event_id, "
    "group_segment_size, grid_size_x, grid_size_y, grid_size_z, "
    "workgroup_size_x, workgroup_size_y, workgroup_size_z)": [
        (1, 1, 2, 1, 1, 0, 30, 50, 3, 0, 256, 1, 1, 64, 1, 1)
    ],
    "memory_copy (pid, start, end, name_id, src_agent_id, dst_agent_id, size, stream_id, event_id)": [
        (1, 60, 70, 5, 1, 2, 64, 0, None)
    ],
    "memory_allocate (pid, type, start, end, address, size, event_id)": [],
}


def test_rocpd_is_read_through_its_views():
    with closing(sqlite3.connect("run.db")) as database, database:
        for definition, content in ROCPD.items():
            name, columns = definition.split(" ", 1)
            database.execute(f"CREATE TABLE rocpd_{name}_0a1b {columns}")
            database.execute(f"CREATE VIEW rocpd_{name} AS SELECT *, '0a1b' AS guid FROM rocpd_{name}_0a1b")
            for row in content:
                database.execute(f"INSERT INTO rocpd_{name}_0a1b VALUES ({', '.join('?' * len(row))})", row)
    check_small_run("run.db")
    shutil.copy("run.db", "odd ?#% name")
    assert work(report("odd ?#% name")) == work(report("run.db"))
