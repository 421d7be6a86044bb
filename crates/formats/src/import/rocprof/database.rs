//! rocprof's two kinds of SQLite file: v1's, and v3's rocpd.

use anyhow::Result;

use super::columns::{Column, Header, Layout};
use super::rows::Run;
use crate::import::Context;
use crate::import::cell::Cell;
use crate::import::sqlite::{self, Database};
use crate::import::store::Builder;

pub fn is_v1(database: &Database) -> bool {
    ["KERN", "HIP", "HSA", "OPS", "COPY"]
        .iter()
        .any(|table| database.columns(table).iter().any(|it| it == "Index"))
}

pub fn is_rocpd(database: &Database) -> bool {
    database.has("rocpd_kernel_dispatch")
}

pub fn read_v1(database: &mut Database, context: &Context) -> Result<Vec<Builder>> {
    let mut run = Run::new(context);
    for (table, layout) in [
        ("HIP", Layout::Calls),
        ("HSA", Layout::Calls),
        ("rocTX", Layout::Calls),
        ("OPS", Layout::Operations),
        ("KERN", Layout::Dispatches),
        ("COPY", Layout::Copies),
    ] {
        let header = Header::new(database.columns(table).iter().map(String::as_bytes));
        if !header.has(Column::Start) {
            continue;
        }
        database.query(table, &format!("SELECT * FROM {table}"), |found| {
            let mut row = header.row(|place| sqlite::cell(found, place));
            let name = row[Column::Function];
            // HIP's calls and their work share an index. HSA's count on their own.
            if matches!(table, "HIP" | "OPS" | "COPY") && !name.text().starts_with(b"async-copy") {
                row[Column::Correlation] = row[Column::Dispatch];
            }
            match table {
                "rocTX" => row[Column::Domain] = Cell::Text(b"MARKER_CORE_API"),
                "OPS" | "COPY" => (row[Column::Kernel], row[Column::Operation]) = (name, name),
                _ => {}
            }
            run.push(layout, &row)
        })?;
    }
    Ok(run.finish())
}

/// Each query gives its columns the names that they have in v3's CSV files. Ids hold within one `guid`.
const ROCPD: [(&str, Layout, &str); 6] = [
    (
        "rocpd_info_agent",
        Layout::Agents,
        "SELECT type AS Agent_Type, logical_index AS Logical_Node_Id, product_name FROM rocpd_info_agent",
    ),
    (
        "rocpd_region",
        Layout::Calls,
        "SELECT x.start AS Start_Timestamp, x.end AS End_Timestamp, {process}, {thread}, {event},
                c.string AS Domain, {message} AS Function
         FROM rocpd_region x {joins} {thread join} {category join}
         LEFT JOIN rocpd_string n ON n.id = x.name_id AND n.guid = x.guid",
    ),
    (
        "rocpd_sample",
        Layout::Calls,
        "SELECT x.timestamp AS Start_Timestamp, x.timestamp AS End_Timestamp, {process}, {thread},
                c.string AS Domain, {message} AS Function
         FROM (SELECT s.guid, s.timestamp, s.event_id, k.pid, k.tid, k.name_id
               FROM rocpd_sample s JOIN rocpd_track k ON k.id = s.track_id AND k.guid = s.guid) x
         {joins} {thread join} {category join}
         LEFT JOIN rocpd_string n ON n.id = x.name_id AND n.guid = x.guid
         WHERE c.string LIKE 'MARKER_CORE%'",
    ),
    (
        "rocpd_kernel_dispatch",
        Layout::Dispatches,
        "SELECT x.start AS Start_Timestamp, x.end AS End_Timestamp, {process}, {thread}, {event},
                a.logical_index AS Agent_Id, x.queue_id, x.stream_id, x.group_segment_size,
                coalesce(nullif(k.display_name, ''), k.kernel_name) AS Kernel_Name, k.kernel_name AS Symbol,
                k.arch_vgpr_count AS VGPR_Count, x.grid_size_x, x.grid_size_y, x.grid_size_z,
                x.workgroup_size_x, x.workgroup_size_y, x.workgroup_size_z
         FROM rocpd_kernel_dispatch x {joins} {thread join}
         LEFT JOIN rocpd_info_agent a ON a.id = x.agent_id AND a.guid = x.guid
         LEFT JOIN rocpd_info_kernel_symbol k ON k.id = x.kernel_id AND k.guid = x.guid",
    ),
    (
        "rocpd_memory_copy",
        Layout::Copies,
        "SELECT x.start AS Start_Timestamp, x.end AS End_Timestamp, {process}, {event}, n.string AS Direction,
                s.logical_index AS Source_Agent_Id, d.logical_index AS Destination_Agent_Id, x.stream_id,
                x.size AS Bytes
         FROM rocpd_memory_copy x {joins}
         LEFT JOIN rocpd_string n ON n.id = x.name_id AND n.guid = x.guid
         LEFT JOIN rocpd_info_agent s ON s.id = x.src_agent_id AND s.guid = x.guid
         LEFT JOIN rocpd_info_agent d ON d.id = x.dst_agent_id AND d.guid = x.guid",
    ),
    (
        "rocpd_memory_allocate",
        Layout::Allocations,
        "SELECT x.start AS Start_Timestamp, x.end AS End_Timestamp, {process}, x.size AS Bytes, x.address,
                'MEMORY_ALLOCATION_' || iif(x.type = 'FREE', 'FREE', 'ALLOCATE') AS Operation
         FROM rocpd_memory_allocate x {joins} WHERE x.type IN ('ALLOC', 'FREE')",
    ),
];

const ROCPD_PARTS: [(&str, &str); 7] = [
    ("{process}", "coalesce(p.pid, x.pid) AS Process_Id"),
    ("{thread}", "coalesce(t.tid, x.tid) AS Thread_Id"),
    ("{event}", "e.stack_id AS Correlation_Id"),
    (
        "{message}",
        "coalesce(iif(c.string LIKE 'MARKER%' AND json_valid(e.extdata), e.extdata ->> 'message', NULL), n.string)",
    ),
    (
        "{joins}",
        "LEFT JOIN rocpd_info_process p ON p.id = x.pid AND p.guid = x.guid
         LEFT JOIN rocpd_event e ON e.id = x.event_id AND e.guid = x.guid",
    ),
    ("{thread join}", "LEFT JOIN rocpd_info_thread t ON t.id = x.tid AND t.guid = x.guid"),
    ("{category join}", "LEFT JOIN rocpd_string c ON c.id = e.category_id AND c.guid = e.guid"),
];

pub fn read_rocpd(database: &mut Database, context: &Context) -> Result<Vec<Builder>> {
    let mut run = Run::new(context);
    for (table, layout, template) in ROCPD {
        if !database.has(table) {
            continue;
        }
        let sql = ROCPD_PARTS.iter().fold(template.to_owned(), |sql, (name, part)| sql.replace(name, part));
        let mut header = None;
        database.query(table, &sql, |found| {
            let names = || Header::new(found.as_ref().column_names().map(str::as_bytes));
            run.push(layout, &header.get_or_insert_with(names).row(|place| sqlite::cell(found, place)))
        })?;
    }
    database.rows("rocpd_info_process", ["pid", "command"], |[pid, command]| {
        if let Some(out) = pid.unsigned().and_then(|pid| run.processes.known(pid)) {
            out.process.command = command.string();
        }
        Ok(Some(()))
    })?;
    database.rows("rocpd_info_node", ["hostname"], |[host]| {
        run.processes.iter_mut().for_each(|out| out.process.host = host.string());
        Ok(Some(()))
    })?;
    Ok(run.finish())
}
