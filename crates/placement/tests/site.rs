use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use kernscope_placement::{Entry, Site, Tree};

fn tree(files: &[(&str, &str)]) -> Tree {
    Tree(files.iter().map(|&(path, text)| (path.into(), Entry::data(text))).collect())
}

fn site(folder: &Path) -> Site {
    Site::open(folder, "ours/receipt").unwrap()
}

fn names(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> =
        folder.read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn an_upgrade_replaces_and_drops_our_files_and_clearing_leaves_the_others() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    fs::create_dir(folder.join("empty")).unwrap();
    site(folder).place(&tree(&[("bin/a", "1"), ("old/deep/b", "1"), ("empty/c", "1")])).unwrap();
    fs::write(folder.join("bin/theirs"), "").unwrap();

    site(folder).place(&tree(&[("bin/a", "2"), ("new/d", "2")])).unwrap();
    assert_eq!(fs::read_to_string(folder.join("bin/a")).unwrap(), "2");
    assert_eq!(names(folder), ["bin", "empty", "new", "ours"]);

    site(folder).clear().unwrap();
    assert_eq!(names(folder), ["bin", "empty"]);
    assert_eq!(names(&folder.join("bin")), ["theirs"]);
    assert!(site(folder).clear().is_err());
}

#[test]
fn a_file_that_was_replaced_is_no_longer_ours() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    site(folder).place(&tree(&[("a", "1"), ("b", "1")])).unwrap();
    fs::write(folder.join("b"), "x").unwrap();

    let error = site(folder).place(&tree(&[("a", "2"), ("b", "2")])).unwrap_err().to_string();
    assert!(error.ends_with(&format!(":\n  {}/b", folder.display())), "{error}");
    assert_eq!(fs::read_to_string(folder.join("a")).unwrap(), "1");
    site(folder).clear().unwrap();
    assert_eq!(names(folder), ["b"]);
}

#[test]
fn a_dangling_link_or_a_file_in_a_folders_place_is_in_the_way() {
    for name in ["lib", "a"] {
        let folder = tempfile::tempdir().unwrap();
        symlink("nowhere", folder.path().join(name)).unwrap();
        assert!(site(folder.path()).place(&tree(&[("a", ""), ("lib/b", "")])).is_err());
        assert_eq!(names(folder.path()), [name]);
    }
}

#[test]
fn links_hold_through_a_folder_that_is_a_link() {
    let root = tempfile::tempdir().unwrap();
    let (folder, elsewhere) = (root.path().join("site"), root.path().join("far/away"));
    fs::create_dir(&folder).unwrap();
    fs::create_dir_all(&elsewhere).unwrap();
    symlink(&elsewhere, folder.join("bin")).unwrap();
    let mut files = tree(&[("ours/a", "1")]);
    files.add("bin/a", Entry::Link("ours/a".into()));

    site(&folder).place(&files).unwrap();
    assert_eq!(fs::read_to_string(folder.join("bin/a")).unwrap(), "1");
    site(&folder).clear().unwrap();
    assert_eq!((names(&folder), names(&elsewhere)), (vec!["bin".into()], vec![]));
}

#[test]
fn a_receipt_cannot_name_what_is_outside() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("receipt"), "folder a\nfolder ../b\n").unwrap();
    let error = Site::open(folder.path(), "receipt").err().unwrap().to_string();
    assert!(error.contains("receipt:2"), "{error}");
}
