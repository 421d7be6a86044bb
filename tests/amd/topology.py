"""What the kernel driver would publish under /sys about one CPU and one gfx906."""

import os

GPU_ID = 4660
FIRST_SIMD = 2147487744

CPU = f"""cpu_cores_count {os.cpu_count()}, simd_count 0, mem_banks_count 1, caches_count 0, io_links_count 1,
    cpu_core_id_base 0, max_engine_clk_ccompute 2000"""
GPU = f"""cpu_cores_count 0, simd_count 32, mem_banks_count 1, caches_count 1, io_links_count 1,
    simd_id_base {FIRST_SIMD}, max_waves_per_simd 10, lds_size_in_kb 64, wave_front_size 64, array_count 1,
    simd_arrays_per_engine 1, cu_per_simd_array 8, simd_per_cu 4, max_slots_scratch_cu 32,
    gfx_target_version 90006, vendor_id 4098, device_id 26273, location_id 768, drm_render_minor 128,
    num_sdma_engines 2, num_sdma_queues_per_engine 8, num_cp_queues 24, max_engine_clk_fcompute 1700,
    max_engine_clk_ccompute 2000, fw_version 466, sdma_fw_version 145, capability 8832, unique_id 1"""
MEMORY = f"size_in_bytes {16 << 30}, flags 0, width 64, mem_clk_max 1000"

# Each file's lines, with commas between them.
FILES = {
    "generation_id": "1",
    "system_properties": "platform_oem 0, platform_id 0, platform_rev 0",
    "nodes/0/gpu_id": "0",
    "nodes/0/properties": CPU,
    "nodes/0/mem_banks/0/properties": f"heap_type 0, {MEMORY}",
    "nodes/0/io_links/0/properties": "type 2, node_from 0, node_to 1, weight 20, flags 3",
    "nodes/1/gpu_id": f"{GPU_ID}",
    "nodes/1/properties": GPU,
    "nodes/1/mem_banks/0/properties": f"heap_type 1, {MEMORY}",
    "nodes/1/io_links/0/properties": "type 2, node_from 1, node_to 0, weight 20, flags 1",
    "nodes/1/caches/0/properties": (
        f"processor_id_low {FIRST_SIMD}, level 1, size 16, cache_line_size 64, type 9, sibling_map 1"
    ),
}


def write(folder):
    for name, lines in FILES.items():
        file = folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        # Another run of the tests may be reading it.
        partial = folder.with_suffix(f".{os.getpid()}")
        partial.write_text("".join(f"{line.strip()}\n" for line in lines.split(",")))
        partial.replace(file)
