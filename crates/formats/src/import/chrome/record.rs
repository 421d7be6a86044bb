//! The fields of one trace event that any dialect needs.

use crate::import::json::{Fault, Parser, Record, Value};

#[derive(Default)]
pub struct TraceEvent<'a> {
    pub whole: &'a [u8],
    pub phase: Value<'a>,
    pub category: Value<'a>,
    pub name: Value<'a>,
    pub pid: Value<'a>,
    pub tid: Value<'a>,
    pub start: Value<'a>,
    pub duration: Value<'a>,
    pub id: Value<'a>,
    /// Whole, for what is seldom wanted. The fields below come from it.
    pub args: Value<'a>,
    pub device: Value<'a>,
    pub stream: Value<'a>,
    pub correlation: Value<'a>,
    pub grid: Value<'a>,
    pub block: Value<'a>,
    pub registers: Value<'a>,
    pub shared_bytes: Value<'a>,
    pub bytes: Value<'a>,
    pub graph: Value<'a>,
    pub graph_node: Value<'a>,
    pub process_group: Value<'a>,
    pub role: Value<'a>,
    pub input_dimensions: Value<'a>,
    pub input_types: Value<'a>,
    pub task_type: Value<'a>,
    pub begin_ns: Value<'a>,
}

impl Record for TraceEvent<'_> {
    type Parsed<'a> = TraceEvent<'a>;

    #[inline]
    fn parse<'a>(parser: &mut Parser<'a>) -> Result<TraceEvent<'a>, Fault> {
        let (mut event, start) = (TraceEvent::default(), parser.at);
        parser.object(|parser, key| {
            if key == b"args" && parser.peek()? == b'{' {
                return event.parse_args(parser);
            }
            let value = parser.value()?;
            match key {
                b"ph" => event.phase = value,
                b"cat" => event.category = value,
                b"name" => event.name = value,
                b"pid" => event.pid = value,
                b"tid" => event.tid = value,
                b"ts" => event.start = value,
                b"dur" => event.duration = value,
                b"id" | b"id2" => event.id = value,
                _ => {}
            }
            Ok(())
        })?;
        event.whole = parser.since(start);
        Ok(event)
    }

    fn is_whole(event: &TraceEvent) -> bool {
        event.phase.is_present()
    }
}

impl<'a> TraceEvent<'a> {
    fn parse_args(&mut self, parser: &mut Parser<'a>) -> Result<(), Fault> {
        let start = parser.at;
        parser.object(|parser, key| {
            let value = parser.value()?;
            match key {
                b"device" | b"dev-id" | b"gpu-id" => self.device = value,
                b"stream" => self.stream = value,
                b"correlation" | b"correlation_id" | b"connection_id" | b"cid" => self.correlation = value,
                b"grid" => self.grid = value,
                b"block" => self.block = value,
                b"registers per thread" | b"registers" => self.registers = value,
                b"shared memory" | b"shared_bytes" => self.shared_bytes = value,
                b"bytes" => self.bytes = value,
                b"graph id" | b"graph" => self.graph = value,
                b"graph node id" | b"graph_node" => self.graph_node = value,
                b"Process Group Name" | b"process_group" => self.process_group = value,
                b"role" => self.role = value,
                b"Input Dims" | b"Input dims" => self.input_dimensions = value,
                b"Input type" => self.input_types = value,
                b"Task Type" => self.task_type = value,
                b"BeginNs" => self.begin_ns = value,
                _ => {}
            }
            Ok(())
        })?;
        self.args = Value(parser.since(start));
        Ok(())
    }
}
