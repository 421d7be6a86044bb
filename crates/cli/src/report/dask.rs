//! `report --scheduler`: finds a Python with Dask, and has it carry the tasks.
//!
//! `python/kernscope/_bridge.py` is the other end of the socket, and describes the frames.

use std::env;
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, BufWriter, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use clap::builder::NonEmptyStringValueParser;
use kernscope_engine::cluster::{Cluster, Receiver};

use super::{escape, progress};

const PYTHON_VARIABLE: &str = "KERNSCOPE_DASK_PYTHON";
const SEARCH_VARIABLE: &str = "PYTHONPATH";
const VERSION: &str = env!("CARGO_PKG_VERSION");
const HEADING: &str = "Many ranks";
/// For Python to cancel its tasks and leave the scheduler.
const TIME_TO_LEAVE: Duration = Duration::from_secs(5);

/// It runs in any Python, and answers with one line: empty, or what that Python lacks.
const START: &str = r#"
import sys
sys.path[:] = filter(None, sys.path)  # Nothing in the working folder is imported.
import os, signal
signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C ends the command, and Python sees the socket close.
try:
    import kernscope
    if kernscope.__version__ != sys.argv[1]:
        raise ImportError("it has kernscope " + kernscope.__version__)
    from kernscope._bridge import main
except Exception as error:
    os.write(0, (" ".join(str(error).split()) + ".\n").encode("utf-8", "replace"))
else:
    os.write(0, b"\n")
    main(*sys.argv[2:])
"#;

#[derive(clap::Args)]
#[group(id = "cluster", multiple = false)]
pub struct Args {
    /// Read the inputs on the workers of this Dask scheduler, such as tcp://node1:8786
    #[arg(long, value_name = "ADDRESS", value_parser = NonEmptyStringValueParser::new(), help_heading = HEADING)]
    scheduler: Option<String>,
    /// The same, with the file that `dask scheduler --scheduler-file` wrote
    #[arg(long, value_name = "FILE", help_heading = HEADING)]
    scheduler_file: Option<PathBuf>,
}

impl Args {
    pub fn scheduler(&self) -> Option<Dask> {
        let address = self.scheduler.as_ref().map(|address| ["address".into(), address.into()]);
        let file = self.scheduler_file.as_ref().map(|file| ["file".into(), file.into()]);
        Some(Dask { scheduler: address.or(file)?, python: None })
    }
}

pub struct Dask {
    scheduler: [OsString; 2],
    /// Started by the first tasks, so that a mistake in the inputs is told at once.
    python: Option<Python>,
}

impl Cluster for Dask {
    fn run(&mut self, tasks: Vec<Vec<u8>>, receive: &mut Receiver) -> Result<()> {
        let python = match &mut self.python {
            Some(python) => python,
            none => none.insert(Python::find(&self.scheduler)?),
        };
        // If Python has failed, it has said why.
        let _ = python.send(&tasks);
        let mut left = tasks.len();
        while left > 0 {
            let (kind, index, content) = python.next_frame()?;
            let text = || escape(&String::from_utf8_lossy(&content));
            match kind {
                b'A' | b'K' => {
                    receive(index, (kind == b'A').then_some(&content))?;
                    left -= 1;
                }
                b'N' => progress::interrupt_with(&text()),
                _ => bail!(text()),
            }
        }
        Ok(())
    }
}

struct Python {
    path: PathBuf,
    child: Child,
    socket: BufReader<UnixStream>,
}

impl Python {
    fn find(scheduler: &[OsString]) -> Result<Self> {
        let mut tried = String::new();
        for path in candidates() {
            match Self::start(path.clone(), scheduler) {
                Ok(python) => return Ok(python),
                Err(reason) => tried += &format!("\n  {}: {reason}", path.display()),
            }
        }
        bail!(
            "a cluster needs a Python that has kernscope {VERSION} and Dask. Run \
             `pip install 'kernscope[dask]=={VERSION}'`, or set {PYTHON_VARIABLE} to such a Python. Tried:{tried}"
        )
    }

    fn start(path: PathBuf, scheduler: &[OsString]) -> Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        // Whatever Python prints must stay out of the report.
        let child = Command::new(&path)
            .args(["-c", START, VERSION])
            .args(scheduler)
            .envs(search_path().map(|folders| (SEARCH_VARIABLE, folders)))
            .stdin(OwnedFd::from(theirs))
            .stdout(io::stderr())
            .spawn()?;
        let mut python = Self { path, child, socket: BufReader::new(ours) };
        let mut lack = String::new();
        python.socket.read_line(&mut lack)?;
        match &*lack {
            "\n" => Ok(python),
            "" => bail!("it ended without an answer."),
            _ => bail!(escape(lack.trim_end())),
        }
    }

    fn send(&self, tasks: &[Vec<u8>]) -> io::Result<()> {
        let mut out = BufWriter::new(self.socket.get_ref());
        out.write_all(&(tasks.len() as u64).to_le_bytes())?;
        for task in tasks {
            out.write_all(&(task.len() as u64).to_le_bytes())?;
            out.write_all(task)?;
        }
        out.flush()
    }

    fn next_frame(&mut self) -> Result<(u8, usize, Vec<u8>)> {
        let mut read = || {
            let (mut kind, mut index, mut length, mut content) = ([0], [0; 8], [0; 8], Vec::new());
            [&mut kind[..], &mut index, &mut length]
                .into_iter()
                .try_for_each(|it| self.socket.read_exact(it))?;
            let length = u64::from_le_bytes(length);
            if self.socket.by_ref().take(length).read_to_end(&mut content)? as u64 != length {
                return Err(io::Error::from(ErrorKind::UnexpectedEof));
            }
            Ok((kind[0], u64::from_le_bytes(index) as usize, content))
        };
        let frame = read().map_err(|_| anyhow!("it ended before the report was done"));
        frame.with_context(|| format!("lost Dask's client, {}", self.path.display()))
    }
}

impl Drop for Python {
    fn drop(&mut self) {
        let _ = self.socket.get_ref().shutdown(Shutdown::Both);
        let began = Instant::now();
        while matches!(self.child.try_wait(), Ok(None)) && began.elapsed() < TIME_TO_LEAVE {
            thread::sleep(Duration::from_millis(5));
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Without the empty entry that `PYTHONPATH=$PYTHONPATH:DIR` leaves, which Python takes for the working folder.
fn search_path() -> Option<OsString> {
    let given = env::var_os(SEARCH_VARIABLE)?;
    env::join_paths(env::split_paths(&given).filter(|folder| !folder.as_os_str().is_empty())).ok()
}

/// The variable's alone; or else that of the environment that this command is installed in, and then the usual one.
fn candidates() -> Vec<PathBuf> {
    if let Some(chosen) = env::var_os(PYTHON_VARIABLE).filter(|chosen| !chosen.is_empty()) {
        return vec![chosen.into()];
    }
    let beside = env::current_exe().ok().map(|command| command.with_file_name("python3"));
    beside.filter(|python| python.exists()).into_iter().chain(["python3".into()]).collect()
}
