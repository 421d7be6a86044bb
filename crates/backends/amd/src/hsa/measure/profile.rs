//! A set of counters on one GPU: its packets, and the buffers that they name.

use std::sync::Mutex;

use kernscope_collector::locked;
use kernscope_measure::{BlockEvent, Refusal, RefusalKind, Value};

use super::aqlprofile::{Context, Descriptor, Event, INFO_COMMAND_BUFFER_SIZE, INFO_PMC_DATA_SIZE, Library};
use super::buffers::Buffer;
use crate::hsa::Hsa;
use crate::hsa::packets::Packet;
use crate::hsa::table::SUCCESS;

pub struct Profile {
    library: &'static Library,
    context: Context,
    events: Vec<Event>,
    _commands: Buffer,
    pub output: Buffer,
    /// It sets the counters to zero.
    pub start: Packet,
    pub stop: Packet,
    /// `None` where the library is set to read in its stop packet alone.
    pub read: Option<Packet>,
}

/// Each name is `BLOCK[instance]:event`. All must fit in one pass, since kernels are not replayed.
pub fn events(agent: u64, names: &[String]) -> Result<Vec<Event>, Refusal> {
    let library = Library::get()?;
    let mut events = Vec::<Event>::new();
    for name in names {
        let unknown = || Refusal::new(RefusalKind::UnknownCounter, format!("this GPU has no counter {name}"));
        let wanted = BlockEvent::parse(name).ok_or_else(unknown)?;
        let block = library.block(agent, &wanted.block).ok_or_else(unknown)?;
        let event = Event { block_name: block.id, block_index: wanted.instance, counter_id: wanted.event };
        if wanted.instance >= block.instances || !library.is_valid(agent, &event) {
            return Err(unknown());
        }
        let shares_registers =
            |other: &&Event| (other.block_name, other.block_index) == (block.id, wanted.instance);
        if events.iter().filter(shares_registers).count() >= block.registers as usize {
            let (block, most) = (&wanted.block, block.registers);
            let reason =
                format!("block {block} counts {most} events at a time, and those counters need more");
            let cure = "split them over several runs: kernels are not replayed on AMD's GPUs";
            return Err(Refusal::new(RefusalKind::Conflict, reason).cure(cure));
        }
        events.push(event);
    }
    Ok(events)
}

impl Profile {
    pub fn new(hsa: &'static Hsa, agent: u64, names: &[String]) -> Result<Self, Refusal> {
        let (library, events) = (Library::get()?, events(agent, names)?);
        let mut context = Context::new(agent, &events);
        let [mut start, mut stop, mut read] = [Packet::default(); 3];
        // SAFETY: the context's events are live, and then its buffers too.
        unsafe {
            // With no buffers it gives their exact sizes, by which it later divides the output among chiplets.
            library.succeeded("size its buffers", (library.start)(&mut context, &mut start))?;
            let allocate = |asked: Descriptor, attribute| {
                let size = Some(asked.size)
                    .filter(|&size| size != 0)
                    .or_else(|| library.number(&context, attribute))?;
                Buffer::new(hsa, agent, size).map(|buffer| (Descriptor { ptr: buffer.address, size }, buffer))
            };
            let ((for_commands, _commands), (for_output, output)) =
                allocate(context.command_buffer, INFO_COMMAND_BUFFER_SIZE)
                    .zip(allocate(context.output_buffer, INFO_PMC_DATA_SIZE))
                    .ok_or_else(|| Refusal::new(RefusalKind::Failed, "HSA has no memory for the counters"))?;
            (context.command_buffer, context.output_buffer) = (for_commands, for_output);
            library.succeeded("make its start packet", (library.start)(&mut context, &mut start))?;
            library.succeeded("make its stop packet", (library.stop)(&mut context, &mut stop))?;
            let read = ((library.read)(&mut context, &mut read) == SUCCESS).then(|| read.of_vendor());
            let (start, stop) = (start.of_vendor(), stop.of_vendor());
            Ok(Self { library, context, events, _commands, output, start, stop, read })
        }
    }

    /// What was last read, added up over shader engines and chiplets.
    pub fn values(&self) -> Result<Vec<Value>, Refusal> {
        let mut totals = foldhash::HashMap::<Event, f64>::default();
        // SAFETY: the events and buffers are ours.
        for (event, count) in unsafe { self.library.samples(&self.context) }? {
            *totals.entry(event).or_default() += count as f64;
        }
        Ok(self
            .events
            .iter()
            .map(|event| totals.get(event).map_or(Value::Absent, |&total| Value::Total(total)))
            .collect())
    }
}

/// A GPU has one set of counters, which every start packet resets. So totals have it alone.
#[derive(Default)]
pub struct Claims(Mutex<Vec<(u64, User)>>);

#[derive(Clone, Copy, PartialEq)]
pub enum User {
    Dispatches,
    Totals,
}

pub struct Claim(&'static Claims, (u64, User));

impl Claims {
    pub fn take(&'static self, agent: u64, user: User) -> Result<Claim, Refusal> {
        let mut claims = locked(&self.0);
        if claims.iter().any(|&(claimed, other)| claimed == agent && [user, other].contains(&User::Totals)) {
            let reason = "the GPU's counters serve either whole-device totals or a session, and are in use";
            return Err(Refusal::new(RefusalKind::Busy, reason).cure("stop the other first"));
        }
        claims.push((agent, user));
        Ok(Claim(self, (agent, user)))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let mut claims = locked(&self.0.0);
        claims.iter().position(|claim| *claim == self.1).map(|place| claims.swap_remove(place));
    }
}

#[test]
fn totals_have_a_gpu_s_counters_alone() {
    let claims: &'static Claims = Box::leak(Box::default());
    let sessions = [(); 2].map(|()| claims.take(1, User::Dispatches).unwrap());
    assert!(claims.take(1, User::Totals).is_err() && claims.take(2, User::Totals).is_ok());
    drop(sessions);
    let _totals = claims.take(1, User::Totals).unwrap();
    assert!(claims.take(1, User::Totals).is_err() && claims.take(1, User::Dispatches).is_err());
}
