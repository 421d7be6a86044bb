//! What an installation holds.

/// A shared library. Cargo builds it as a static one and `cc` links it, because a `cdylib` cannot
/// take a version script of its own with every linker.
pub struct Library {
    pub package: &'static str,
    /// Holds the version script, `exports.map`.
    pub folder: &'static str,
    pub soname: &'static str,
    /// Other names that it is opened by.
    pub aliases: &'static [&'static str],
    /// Names of libraries beside it, to depend on. The loader then knows each by that name, even an alias.
    pub introduces: &'static [&'static str],
}

pub const LIBRARIES: &[Library] = &[
    Library {
        package: "kernscope-runtime",
        folder: "crates/runtime",
        soname: "libkernscope.so",
        aliases: &[],
        introduces: &[],
    },
    Library {
        package: "kernscope-roctx",
        folder: "crates/abi/roctx",
        soname: "libroctx64.so.4",
        aliases: &["libroctx64.so"],
        introduces: &[],
    },
    Library {
        package: "kernscope-roctx-sdk",
        folder: "crates/abi/roctx-sdk",
        soname: "librocprofiler-sdk-roctx.so.1",
        aliases: &["librocprofiler-sdk-roctx.so"],
        introduces: &["libroctx64.so.4"],
    },
    Library {
        package: "kernscope-roctracer-stubs",
        folder: "crates/abi/roctracer-stubs",
        soname: "libroctracer64.so.4",
        aliases: &["libroctracer64.so"],
        introduces: &[],
    },
    Library {
        package: "kernscope-rocprofiler-stubs",
        folder: "crates/abi/rocprofiler-stubs",
        soname: "librocprofiler64.so.2",
        aliases: &["librocprofiler64v2.so"],
        introduces: &[],
    },
    Library {
        package: "kernscope-dump-library",
        folder: "crates/abi/dump",
        soname: "libkernscope-dump.so",
        aliases: &[],
        introduces: &[],
    },
    Library {
        package: "kernscope-preload",
        folder: "crates/preload",
        soname: "libkernscope-preload.so",
        aliases: &[],
        introduces: &["libroctx64.so", "librocprofiler-sdk-roctx.so"],
    },
];

/// Clients of ROCTracer, in `lib/roctracer`.
pub const TRACER_TOOL: &[Library] = &[
    Library {
        package: "kernscope-tracer-tool",
        folder: "crates/tracer/tool",
        soname: "libroctracer_tool.so",
        aliases: &[],
        introduces: &[],
    },
    Library {
        package: "kernscope-file-plugin",
        folder: "crates/tracer/file-plugin",
        soname: "libfile_plugin.so",
        aliases: &[],
        introduces: &[],
    },
];

/// Clients of ROCProfiler, in `lib/rocprofiler`.
pub const PROFILER_TOOL: &[Library] = &[
    Library {
        package: "kernscope-rocprof-tool",
        folder: "crates/rocprof/tool",
        soname: "librocprofiler_tool.so",
        aliases: &[],
        introduces: &[],
    },
    Library {
        package: "kernscope-rocprof-outputs",
        folder: "crates/rocprof/outputs",
        soname: "libkernscope-outputs.so",
        aliases: &[
            "libatt_plugin.so",
            "libcli_plugin.so",
            "libctf_plugin.so",
            "libfile_plugin.so",
            "libjson_plugin.so",
            "libperfetto_plugin.so",
        ],
        introduces: &[],
    },
];

/// In [`FOR_PACKAGES`]. The wheel has it in place of the link `libroctx64.so`.
pub const ROCTX_ALIAS: Library = Library {
    package: "kernscope-roctx-alias",
    folder: "crates/abi/roctx-alias",
    soname: "libroctx64.so.4",
    aliases: &[],
    introduces: &[],
};

/// The folder of what packages hold in place of links: that library, and a launcher for each of [`OTHER_NAMES`].
pub const FOR_PACKAGES: &str = "for-packages";

/// Commands that `kernscope` becomes when it is called by their names.
pub const OTHER_NAMES: [&str; 3] = ["rocprof", "rocprofv2", "rocsys"];
