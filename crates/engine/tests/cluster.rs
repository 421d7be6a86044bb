//! The rounds of a report on a cluster, with what a real one seldom does. `tests/cluster` uses Dask.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use kernscope_analysis::{Options, Report, Selection};
use kernscope_engine::cluster::{self, Cluster, Receiver};

/// Takes the number of a run, a task and its answer, and gives what arrives.
struct Meddler<F> {
    runs: usize,
    meddle: F,
}

impl<F: FnMut(usize, &[u8], Vec<u8>) -> Option<Vec<u8>>> Cluster for Meddler<F> {
    fn run(&mut self, tasks: Vec<Vec<u8>>, receive: &mut Receiver) -> Result<()> {
        self.runs += 1;
        for (index, task) in tasks.iter().enumerate().rev() {
            let answer = cluster::work(task, Default::default())?;
            receive(index, (self.meddle)(self.runs, task, answer).as_deref())?;
        }
        Ok(())
    }
}

/// With the number of runs.
fn report(
    folder: &Path,
    options: &Options,
    meddle: impl FnMut(usize, &[u8], Vec<u8>) -> Option<Vec<u8>>,
) -> Result<(Report, usize)> {
    let mut cluster = Meddler { runs: 0, meddle };
    Ok((cluster::report(&[folder.into()], options, &mut cluster)?, cluster.runs))
}

fn write_rank(folder: &Path, rank: usize, collectives: usize) -> PathBuf {
    let kernel = |number| {
        let start = 1000 + number * 100 + rank * 10;
        format!(r#"{{"ph":"X","cat":"kernel","name":"ncclKernel","ts":{start},"dur":{}}}"#, 90 - rank * 10)
    };
    let events = (0..collectives).map(kernel).collect::<Vec<_>>().join(",");
    let path = folder.join(format!("rank{rank}.json"));
    fs::write(&path, format!(r#"{{"traceEvents":[{events}]}}"#)).unwrap();
    path
}

fn job(ranks: usize, collectives: usize) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    (0..ranks).for_each(|rank| _ = write_rank(folder.path(), rank, collectives));
    folder
}

#[test]
fn a_wrong_guess_at_the_number_of_processes_leaves_out_no_collective() {
    let (folder, options) = (job(2, 4200), Options::default());
    // Were these ranks, each would have room for 4,177.
    (0..500)
        .for_each(|number| fs::write(folder.path().join(format!("{number}.json")), r#"{"a":1}"#).unwrap());
    let (spread, runs) = report(folder.path(), &options, |_, _, answer| Some(answer)).unwrap();
    assert_eq!((spread.collectives.as_ref().unwrap().matched, runs), (4200, 2));
    assert_eq!(spread, kernscope_engine::report(&[folder.path().into()], &options).unwrap());
}

#[test]
fn only_an_input_that_kills_alone_is_left_out_and_then_of_every_round() {
    let folder = job(3, 5);
    let from = Some("0".parse().unwrap());
    let options = Options { selection: Selection { from, ..Selection::default() }, ..Options::default() };
    // Rank 0 has the first event, which the first run finds. The second run kills all, and later ones only it.
    let survives = |run, task: &[u8]| run == 1 || run > 2 && !task.windows(5).any(|name| name == b"rank0");
    let (mut spread, _) =
        report(folder.path(), &options, |run, task, answer| survives(run, task).then_some(answer)).unwrap();
    assert!(!spread.health.complete);
    assert!(matches!(&spread.health.warnings[..], [one] if one.contains("rank0.json is left out")));

    fs::remove_file(folder.path().join("rank0.json")).unwrap();
    let rest = kernscope_engine::report(&[folder.path().into()], &options).unwrap();
    spread.health = rest.health.clone();
    assert_eq!(spread, rest);
}

#[test]
fn workers_that_always_die_are_an_error() {
    let error = report(job(9, 1).path(), &Options::default(), |_, _, _| None).unwrap_err();
    assert!(error.to_string().contains("workers die whatever they read"), "{error}");
}

#[test]
fn answers_that_are_damaged_foreign_or_mixed_up_are_refused() {
    let (folder, options) = (job(2, 5), Options::default());
    let refusal = |meddle: &mut dyn FnMut(Vec<u8>) -> Vec<u8>| {
        format!("{:#}", report(folder.path(), &options, |_, _, answer| Some(meddle(answer))).unwrap_err())
    };
    let resealed = |mut answer: Vec<u8>, change: fn(&mut Vec<u8>)| {
        answer.truncate(answer.len() - 4);
        change(&mut answer);
        [&answer[..], &crc32fast::hash(&answer).to_le_bytes()].concat()
    };
    assert!(refusal(&mut |_| Vec::new()).contains("damaged"));
    assert!(refusal(&mut |answer| answer[1..].to_vec()).contains("damaged"));
    assert!(refusal(&mut |answer| resealed(answer, |it| it[1] = b'9')).contains("from kernscope 9."));
    assert!(refusal(&mut |answer| resealed(answer, |it| it.push(0))).contains("another build"));
    let mut first = None;
    assert!(refusal(&mut |answer| first.get_or_insert(answer).clone()).contains("not those of the tasks"));
}
