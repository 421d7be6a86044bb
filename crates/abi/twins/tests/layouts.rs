//! The twins' arguments against HIP's header, and their sources against NVIDIA's.

#[path = "../../../../tests/support/c_facts.rs"]
mod c_facts;

use std::collections::BTreeSet;

use kernscope_twins::cuda::{Source, TWINS, Twin};
use kernscope_twins::hip::{ARGUMENT_BYTES, FUNCTIONS};

fn check_hip(flag: &str, preamble: &str) {
    let mut facts = vec!["offsetof(hip_api_data_t, args) == 16".to_owned()];
    for function in FUNCTIONS {
        let name = function.name;
        facts.push(format!("HIP_API_ID_{name} == {}", function.id));
        for (offset, (parameter, kind)) in function.offsets().zip(function.parameters) {
            let member = format!("args.{name}.{parameter}");
            facts.push(format!("offsetof(hip_api_data_t, {member}) == 16 + {offset}"));
            facts.push(format!("sizeof(hip_api_data_t::{member}) == {}", kind.size()));
            facts.push(format!("sizeof(hip_api_data_t::args.{name}) <= {ARGUMENT_BYTES}"));
        }
    }
    c_facts::assert_all(&[flag.into()], preamble, &facts);
}

#[test]
fn arguments_in_hips_header() {
    if !std::path::Path::new("/usr/include/hip/amd_detail/hip_prof_str.h").exists() {
        assert!(std::env::var_os("CI").is_none(), "run the tests with `cargo xtask test`");
        return eprintln!("skipped: `cargo xtask test` installs HIP's headers");
    }
    check_hip(
        "-D__HIP_PLATFORM_AMD__",
        "#include <hip/hip_runtime.h>\n#include <hip/amd_detail/hip_prof_str.h>",
    );
}

#[test]
fn arguments_in_our_header() {
    let include = concat!("-I", env!("CARGO_MANIFEST_DIR"), "/../../../include");
    check_hip(include, "#include <roctracer/roctracer_hip.h>");
}

/// Checks every function and variant that CUPTI describes and that has a twin.
fn check_cuda(folders: &[&str]) {
    let Some(vendor) = c_facts::vendor_folder() else { return };
    let header = |name| std::fs::read_to_string(format!("{vendor}/{}/include/{name}", folders[0])).unwrap();
    let text = header("generated_cuda_meta.h") + &header("generated_cuda_runtime_api_meta.h");
    let (mut facts, mut seen) = (Vec::new(), BTreeSet::new());
    for name in text.lines().filter_map(|line| line.strip_prefix("} ")?.trim().strip_suffix("_params;")) {
        let Some(twin) = Twin::of(name) else { continue };
        seen.insert(name.split('_').next().unwrap());
        let parameters = format!("{name}_params");
        let configuration = if name.starts_with("cuda") { "cudaLaunchConfig_t" } else { "CUlaunchConfig" };
        let mut end = 0;
        for (source, (_, kind)) in twin.sources.iter().zip(twin.function.parameters) {
            let (owner, member, offset) = match *source {
                Source::Parameter { name, offset } => {
                    end = offset + kind.size();
                    (parameters.as_str(), name, offset)
                }
                Source::Configuration { name, offset } => (configuration, name, offset),
                Source::Fixed(_) => continue,
            };
            // The one variant that renames a parameter.
            let member =
                if (name, member) == ("cuGraphLaunch_ptsz", "hGraph") { "hGraphExec" } else { member };
            facts.push(format!("offsetof({owner}, {member}) == {offset}"));
            facts.push(format!("sizeof({owner}::{member}) >= {}", kind.size()));
        }
        // No parameter is left over.
        facts.push(format!("sizeof({parameters}) < {end} + 8"));
    }
    for (names, _, sources) in TWINS {
        let base = names[0].split('_').next().unwrap();
        assert!(sources.is_empty() || seen.contains(base), "CUPTI has no {base}");
    }
    let flags: Vec<_> = folders.iter().map(|folder| format!("-I{vendor}/{folder}/include")).collect();
    c_facts::assert_all(&flags, "#include <cupti.h>", &facts);
}

#[test]
fn cuda_12_parameters() {
    check_cuda(&["cuda12/nvidia/cuda_cupti", "cuda12/nvidia/cuda_runtime", "cuda12/nvidia/cuda_nvcc"]);
}

#[test]
fn cuda_13_parameters() {
    check_cuda(&["cuda13/nvidia/cu13"]);
}
