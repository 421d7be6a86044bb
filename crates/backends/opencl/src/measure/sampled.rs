//! PC samples and code objects on PoCL's CPU device.
//!
//! A sample's address names its kernel, and its time the launch. So kernels overlap as they do unmeasured.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use kernscope_collector::locked;
use kernscope_cpu::{KernelObjects, Sample, Sampler, ThreadId};
use kernscope_measure::{Loss, Measurement, PcSample, Place, Refusal, TickScale};

use super::launch::{Launch, Progress};

/// Threads that share an in-order queue may reach it in another order than they reached us.
const LOOKAHEAD: usize = 64;

pub struct Sampled {
    incoming: Mutex<Vec<Arc<Launch>>>,
    /// For the one thread that collects.
    collected: Mutex<Collected>,
    has_unfinished: AtomicBool,
}

struct Collected {
    sampler: Sampler,
    objects: KernelObjects,
    /// By stream.
    unfinished: foldhash::HashMap<u32, VecDeque<Arc<Launch>>>,
    /// Found at the last collection. Their last samples may have come after it read the rings.
    just_finished: Finished,
    /// For the code objects that were loaded before the session.
    has_looked: bool,
}

impl Sampled {
    /// With no workers, it follows code objects alone.
    pub fn open(workers: &[ThreadId]) -> Result<Self, Refusal> {
        let (objects, unfinished, just_finished, has_looked) = Default::default();
        let collected =
            Collected { sampler: Sampler::open(workers)?, objects, unfinished, just_finished, has_looked };
        Ok(Self { incoming: Mutex::default(), collected: collected.into(), has_unfinished: false.into() })
    }

    /// Unselected launches of a selected kernel are watched too, to tell which samples are theirs.
    pub fn watch(&self, measurement: &Measurement, launch: &Arc<Launch>) -> bool {
        let is_wanted = measurement.wants_kernel(&launch.kernel);
        if is_wanted {
            locked(&self.incoming).push(launch.clone());
        }
        is_wanted
    }

    /// Whether every sample of the launches so far has been delivered.
    pub fn is_idle(&self) -> bool {
        !self.has_unfinished.load(Relaxed) && locked(&self.incoming).is_empty()
    }

    pub fn collect(&self, measurement: &Measurement, scale: TickScale, tick: u64) {
        let collected = &mut *locked(&self.collected);
        // In this order, so that each sample's launch is known.
        let mut samples = Vec::new();
        let lost = collected.sampler.drain(&mut samples);
        let incoming = std::mem::take(&mut *locked(&self.incoming));
        let (finished, running) = collected.advance(incoming);
        if !(std::mem::replace(&mut collected.has_looked, true) && finished.is_empty() && running.is_empty())
        {
            collected.objects.follow(measurement, tick);
        }
        let mut spans = std::mem::replace(&mut collected.just_finished, finished.clone());
        self.has_unfinished.store(!(finished.is_empty() && collected.unfinished.is_empty()), Relaxed);
        spans.extend(finished);
        spans.sort_unstable_by_key(|(span, _)| span.end);

        let attribute = |&Sample { address, at_ns }: &Sample| {
            let object = collected.objects.at(address)?;
            let later = &spans[spans.partition_point(|(span, _)| span.end < at_ns)..];
            let covering = later.iter().filter(|(span, _)| span.start <= at_ns).map(|(_, launch)| launch);
            let launch = covering.chain(&running).find(|launch| *launch.kernel == *object.kernel)?;
            let offset = address - object.addresses.start;
            Some(PcSample {
                place: Place {
                    kernel: &launch.kernel,
                    code_object: object.id,
                    function: b"",
                    offset,
                    address,
                },
                stall_reason: "",
                count: 1,
                not_issued: None,
                correlation: launch.correlation,
                dispatch: Some(launch.number?),
                tick: Some(scale.tick_at(at_ns)),
            })
        };
        let attributed: Vec<_> = samples.iter().filter_map(attribute).collect();
        if !attributed.is_empty() {
            measurement.pc_samples(&attributed);
        }
        if lost != 0 {
            measurement.lost(Loss::PcSamples, lost);
        }
    }
}

type Finished = Vec<(Range<u64>, Arc<Launch>)>;

impl Collected {
    /// Gives the launches that have finished, and those that may be running.
    fn advance(&mut self, incoming: Vec<Arc<Launch>>) -> (Finished, Vec<Arc<Launch>>) {
        for launch in incoming {
            self.unfinished.entry(launch.queue.stream).or_default().push_back(launch);
        }
        let (mut finished, mut running) = (Vec::new(), Vec::new());
        self.unfinished.retain(|_, launches| {
            let mut waiting = 0;
            launches.retain(|launch| {
                if waiting >= LOOKAHEAD && !launch.queue.out_of_order {
                    return true;
                }
                match launch.progress() {
                    Progress::Waiting => waiting += 1,
                    Progress::Submitted => running.push(launch.clone()),
                    Progress::Failed => return false,
                    Progress::Ran(span) => {
                        finished.push((span, launch.clone()));
                        return false;
                    }
                }
                true
            });
            !launches.is_empty()
        });
        (finished, running)
    }
}
