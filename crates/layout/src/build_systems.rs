//! The files by which pkg-config and CMake find the libraries. They hold no absolute path.

const VERSION: &str = env!("CARGO_PKG_VERSION");

struct Component {
    /// `kernscope-NAME` to pkg-config, and `kernscope::NAME` to CMake.
    name: &'static str,
    /// As `-l` takes it.
    library: &'static str,
    soname: &'static str,
    about: &'static str,
}

const COMPONENTS: [Component; 5] = [
    Component { name: "roctx", library: "roctx64", soname: "libroctx64.so.4", about: "ROC-TX" },
    Component {
        name: "roctx-sdk",
        library: "rocprofiler-sdk-roctx",
        soname: "librocprofiler-sdk-roctx.so.1",
        about: "ROC-TX, as in rocprofiler-sdk",
    },
    Component {
        name: "roctracer",
        library: "roctracer64",
        soname: "libroctracer64.so.4",
        about: "ROCTracer",
    },
    Component {
        name: "rocprofiler",
        library: "rocprofiler64v2",
        soname: "librocprofiler64.so.2",
        about: "ROCProfiler v2",
    },
    Component {
        name: "dump",
        library: "kernscope-dump",
        soname: "libkernscope-dump.so",
        about: "in-kernel dumps",
    },
];

/// Each path and its text, for a `lib/` or `share/` folder. `to_prefix` leads from that to our prefix.
pub fn files(to_prefix: &str) -> Vec<(String, String)> {
    let package = |name: &str, about: &str, rest: &str| {
        let text = format!(
            "prefix=${{pcfiledir}}/../{to_prefix}\n\
             libdir=${{prefix}}/lib\n\
             includedir=${{prefix}}/include\n\n\
             Name: {name}\nDescription: kernscope's {about}\nVersion: {VERSION}\n{rest}\n"
        );
        (format!("pkgconfig/{name}.pc"), text)
    };
    let mut files = vec![
        package("kernscope", "ROC-TX and ROCTracer", "Requires: kernscope-roctracer kernscope-roctx"),
        ("cmake/kernscope/kernscopeConfig.cmake".into(), cmake_targets(to_prefix)),
        ("cmake/kernscope/kernscopeConfigVersion.cmake".into(), cmake_version()),
    ];
    files.extend(COMPONENTS.map(|Component { name, library, about, .. }| {
        let flags =
            format!("Cflags: -I${{includedir}}\nLibs: -L${{libdir}} -Wl,-rpath,${{libdir}} -l{library}");
        package(&format!("kernscope-{name}"), about, &flags)
    }));
    files
}

fn cmake_targets(to_prefix: &str) -> String {
    let mut text = format!(
        "get_filename_component(kernscope_PREFIX \"${{CMAKE_CURRENT_LIST_DIR}}/../../{to_prefix}\" ABSOLUTE)\n"
    );
    for Component { name, soname, .. } in COMPONENTS {
        text += &format!(
            r#"
if(NOT TARGET kernscope::{name})
  add_library(kernscope::{name} SHARED IMPORTED)
  set_target_properties(kernscope::{name} PROPERTIES
    IMPORTED_LOCATION "${{kernscope_PREFIX}}/lib/{soname}"
    IMPORTED_SONAME "{soname}"
    INTERFACE_INCLUDE_DIRECTORIES "${{kernscope_PREFIX}}/include")
endif()
"#
        );
    }
    text + r#"
foreach(kernscope_COMPONENT IN LISTS kernscope_FIND_COMPONENTS)
  if(TARGET kernscope::${kernscope_COMPONENT})
    set(kernscope_${kernscope_COMPONENT}_FOUND TRUE)
  elseif(kernscope_FIND_REQUIRED_${kernscope_COMPONENT})
    set(kernscope_FOUND FALSE)
    set(kernscope_NOT_FOUND_MESSAGE "kernscope has no component ${kernscope_COMPONENT}")
  endif()
endforeach()
"#
}

/// The libraries and headers keep working in later releases.
fn cmake_version() -> String {
    format!(
        r#"set(PACKAGE_VERSION "{VERSION}")
if(NOT PACKAGE_VERSION VERSION_LESS PACKAGE_FIND_VERSION)
  set(PACKAGE_VERSION_COMPATIBLE TRUE)
endif()
if(PACKAGE_VERSION VERSION_EQUAL PACKAGE_FIND_VERSION)
  set(PACKAGE_VERSION_EXACT TRUE)
endif()
"#
    )
}
