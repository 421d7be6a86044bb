//! Man pages and completions, from the commands themselves, so that they cannot drift from `--help`.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use kernscope_placement::{Entry, Tree};

use super::VERSION;
use crate::process::Run;
use crate::workspace::Workspace;

const MAN: &str = "share/man/man1";
const COMPLETIONS: [(&str, &str); 3] = [
    ("bash", "share/bash-completion/completions/kernscope"),
    ("fish", "share/fish/vendor_completions.d/kernscope.fish"),
    ("zsh", "share/zsh/site-functions/_kernscope"),
];
/// Each command that has a vendor's syntax, the name of its page, and what it does. ROCm may have pages too.
const DROP_INS: [(&str, &str, &str); 4] = [
    ("rocprof", "kernscope-rocprof", "Profile a program, with the options and files of ROCm's rocprof"),
    ("rocprofv2", "kernscope-rocprofv2", "Profile a program, with the options and files of ROCm's rocprofv2"),
    ("rocsys", "kernscope-rocsys", "Start and stop a session of rocprofv2"),
    ("show_kernel_debug_data", "show_kernel_debug_data", "Turn kernel debug dumps into text"),
];

pub fn add(tree: &mut Tree, workspace: &Workspace, bin: &Path) -> Result<()> {
    let pages = workspace.scratch("man")?;
    Command::new(bin.join("kernscope")).arg("man-pages").arg(pages.path()).run()?;
    tree.add_folder(Path::new(MAN), pages.path())?;
    for (command, page, about) in DROP_INS {
        let help = Command::new(bin.join(command)).arg("--help").read()?;
        let help: String = help
            .lines()
            .map(|line| format!("\\&{}\n", line.replace('\\', "\\e").replace('-', "\\-")))
            .collect();
        let text = format!(
            ".TH {page} 1 \"\" \"kernscope {VERSION}\"\n.SH NAME\n{page} \\- {about}\n\
             .SH DESCRIPTION\n.nf\n{help}.fi\n.SH \"SEE ALSO\"\nkernscope(1)\n"
        );
        tree.add(format!("{MAN}/{page}.1"), Entry::data(text));
    }
    for (shell, path) in COMPLETIONS {
        tree.add(path, Entry::data(Command::new(bin.join("kernscope")).args(["completions", shell]).read()?));
    }
    Ok(())
}
