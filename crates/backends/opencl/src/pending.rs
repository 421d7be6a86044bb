//! Commands whose events we hold, until they finish.

use std::collections::VecDeque;
use std::sync::{Mutex, TryLockError};

use kernscope_collector::record::{DeviceOp, Record};
use kernscope_collector::{Process, emit, locked};
use kernscope_model::Counter;
use kernscope_subscribers::count_lost;

use crate::cl;
use crate::clients::ClientCommand;
use crate::functions::index;

pub const UNRECORDED: u64 = 0;

pub struct Command {
    /// We own one reference to it.
    pub event: usize,
    /// Complete but for the times. Its correlation is [`UNRECORDED`] if only a client wants it.
    pub op: DeviceOp,
    pub client: Option<Box<ClientCommand>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// Up to the first unfinished command.
    Front,
    /// Every command: on an out-of-order queue any may finish first.
    All,
    /// Every command, reporting those that are unfinished.
    AllAndReport,
}

#[derive(Default)]
pub struct Pending {
    incoming: Mutex<VecDeque<Command>>,
    /// Only ever tried, so no thread waits for one that is calling the driver.
    backlog: Mutex<VecDeque<Command>>,
}

impl Pending {
    #[inline]
    pub fn push(&self, process: &Process, command: Command) {
        let mut incoming = locked(&self.incoming);
        if incoming.try_reserve(1).is_ok() {
            return incoming.push_back(command);
        }
        drop(incoming);
        command.abandon(process, Counter::Untimed);
    }

    /// Sends what has finished. False if another thread is doing so.
    pub fn harvest(&self, process: &Process, reach: Reach) -> bool {
        let mut backlog = match self.backlog.try_lock() {
            Ok(backlog) => backlog,
            Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
            Err(TryLockError::WouldBlock) => return false,
        };
        {
            let mut incoming = locked(&self.incoming);
            if backlog.is_empty() {
                std::mem::swap(&mut *backlog, &mut *incoming);
            } else if backlog.try_reserve(incoming.len()).is_ok() {
                backlog.append(&mut incoming);
            }
        }
        while backlog.front_mut().is_some_and(|command| command.settle(process)) {
            backlog.pop_front();
        }
        if reach != Reach::Front {
            backlog.retain_mut(|command| !command.settle(process));
        }
        if reach == Reach::AllAndReport {
            for Command { op, .. } in backlog.iter().filter(|command| command.is_recorded()) {
                emit(Record::InFlight { correlation: op.correlation, graph_node: 0, kernel: op.kernel });
            }
        }
        true
    }
}

impl Command {
    fn is_recorded(&self) -> bool {
        self.op.correlation != UNRECORDED
    }

    /// If it is over, sends it and lets its event go.
    #[inline]
    fn settle(&mut self, process: &Process) -> bool {
        // SAFETY: we own a reference to the event.
        let status = unsafe {
            cl::query::<i32>(index::clGetEventInfo, self.event, cl::EVENT_COMMAND_EXECUTION_STATUS)
        };
        match status {
            Some(cl::COMPLETE) if self.read_times().is_some() => {
                if self.is_recorded() {
                    emit(Record::DeviceOp(&self.op));
                }
                if let Some(client) = self.client.take() {
                    client.deliver(&self.op);
                }
                self.release();
            }
            Some(1..) => return false,
            Some(..0) => self.abandon(process, Counter::CommandFailed),
            _ => self.abandon(process, Counter::Untimed),
        }
        true
    }

    fn read_times(&mut self) -> Option<()> {
        // SAFETY: we own a reference to the event.
        let time = |name| unsafe { cl::query::<u64>(index::clGetEventProfilingInfo, self.event, name) };
        let (start, end) = (time(cl::PROFILING_COMMAND_START)?, time(cl::PROFILING_COMMAND_END)?);
        let queued = time(cl::PROFILING_COMMAND_QUEUED).filter(|&queued| queued <= start).unwrap_or(0);
        (self.op.sync_device, self.op.start, self.op.end) = (queued, start, end);
        (start != 0 && start <= end).then_some(())
    }

    fn abandon(&self, process: &Process, reason: Counter) {
        if self.is_recorded() {
            process.count(reason, 1);
            emit(Record::Abandoned { correlation: self.op.correlation });
        }
        if self.client.is_some() {
            count_lost(1);
        }
        self.release();
    }

    fn release(&self) {
        // SAFETY: we own a reference to the event, and do not use it again.
        unsafe { cl::call(index::clReleaseEvent, &[self.event]) };
    }
}
