//! Our licences, and those of the crates that are linked into what we ship.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use kernscope_placement::{Entry, Tree};
use serde_json::Value;

use crate::portable::Arch;
use crate::process::Run;
use crate::workspace::Workspace;

pub const FOLDER: &str = "share/doc/kernscope";
pub const OURS: [&str; 2] = ["LICENSE-APACHE", "LICENSE-MIT"];
const NOTICE_NAMES: [&str; 5] = ["LICENSE", "LICENCE", "COPYING", "COPYRIGHT", "NOTICE"];

pub fn add(tree: &mut Tree, workspace: &Workspace, arch: Arch) -> Result<()> {
    for name in OURS {
        tree.add(format!("{FOLDER}/{name}"), Entry::read(&workspace.root.join(name))?);
    }
    let metadata = workspace
        .cargo()
        .args(["metadata", "--format-version=1", "--filter-platform", &arch.triple()])
        .read()?;
    tree.add(format!("{FOLDER}/THIRD-PARTY"), Entry::data(third_party(&serde_json::from_str(&metadata)?)?));
    Ok(())
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The ids of the workspace's crates and of all that they link.
fn linked(metadata: &Value) -> BTreeSet<&str> {
    let nodes: BTreeMap<_, _> =
        list(&metadata["resolve"]["nodes"]).map(|node| (text(&node["id"]), node)).collect();
    let (mut found, mut pending) =
        (BTreeSet::new(), Vec::from_iter(list(&metadata["workspace_members"]).map(text)));
    while let Some(id) = pending.pop() {
        if found.insert(id) {
            let dependencies = nodes.get(id).into_iter().flat_map(|node| list(&node["deps"]));
            let normal =
                dependencies.filter(|edge| list(&edge["dep_kinds"]).any(|kind| kind["kind"].is_null()));
            pending.extend(normal.map(|edge| text(&edge["pkg"])));
        }
    }
    found
}

fn third_party(metadata: &Value) -> Result<String> {
    let mut all =
        String::from("kernscope includes Rust's standard library (MIT OR Apache-2.0) and these crates.\n\n");
    let (linked, mut users) = (linked(metadata), BTreeMap::<String, BTreeSet<&str>>::new());
    let outside = list(&metadata["packages"]).filter(|package| !package["source"].is_null());
    for package in outside.filter(|package| linked.contains(text(&package["id"]))) {
        let [name, version, licence] = ["name", "version", "license"].map(|key| text(&package[key]));
        all += &format!("{name} {version}: {licence}\n");
        let folder = Path::new(text(&package["manifest_path"])).with_file_name("");
        for file in fs::read_dir(&folder).with_context(|| format!("cannot list {}", folder.display()))? {
            let file = file?;
            let capitals = file.file_name().to_string_lossy().to_uppercase();
            if file.path().is_file() && NOTICE_NAMES.iter().any(|start| capitals.starts_with(start)) {
                let notice = String::from_utf8_lossy(&fs::read(file.path())?).trim().to_owned();
                users.entry(notice).or_default().insert(name);
            }
        }
    }
    for (notice, names) in users {
        all += &format!("\n==== {}\n\n{notice}\n", Vec::from_iter(names).join(", "));
    }
    Ok(all)
}
