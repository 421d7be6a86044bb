//! The file that `ROCP_INPUT` names: `<trace name="HIP"><parameters api="hipFree, hipMalloc"/></trace>`.
//!
//! Other elements belong to the profiler, which shares the file.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use kernscope_subscribers::domain;
use kernscope_tracer_calls::complain;

use crate::roctracer;
use crate::settings::{Calls, Selection};
use crate::xml::{self, Element, Problem};

const LARGEST_FILE: u64 = 16 << 20;

/// Adds what the file asks for. Its `api` lists narrow an API that `selection` has in full.
pub fn read(path: &Path, selection: &mut Selection) -> Result<(), String> {
    let mut bytes = Vec::new();
    File::open(path).and_then(|file| file.take(LARGEST_FILE + 1).read_to_end(&mut bytes)).map_err(
        |error| {
            format!(
                "ROCP_INPUT is {}: {error}. Name a readable XML file, or unset the variable",
                path.display()
            )
        },
    )?;
    if bytes.len() as u64 > LARGEST_FILE {
        return Err(format!(
            "ROCP_INPUT is {}, which is over 16 MiB. Name the XML file instead",
            path.display()
        ));
    }
    let located = |problem: Problem| format!("{}:{problem}", path.display());
    let elements = xml::parse(&bytes).map_err(located)?;
    let mut reader = Reader { selection, hip: Calls::None, hsa: Calls::None, warnings: Vec::new() };
    elements.iter().try_for_each(|element| reader.visit(element)).map_err(located)?;
    let Reader { hip, hsa, warnings, .. } = reader;
    warnings.into_iter().map(located).for_each(complain);
    for (asked, calls) in [(hip, &mut selection.hip_calls), (hsa, &mut selection.hsa_calls)] {
        if asked != Calls::None {
            *calls = asked;
        }
    }
    if *selection == Selection::default() {
        return Err(format!(
            "{} selects nothing. Add an element such as <trace name=\"HIP\"></trace>",
            path.display()
        ));
    }
    Ok(())
}

struct Reader<'a> {
    selection: &'a mut Selection,
    hip: Calls,
    hsa: Calls,
    warnings: Vec<Problem>,
}

impl Reader<'_> {
    fn visit(&mut self, element: &Element) -> Result<(), Problem> {
        match element.name.as_str() {
            "trace" => self.trace(element),
            "parameters" if element.attribute("api").is_some() => {
                Err(element.place.problem("<parameters> is outside any <trace>. Move it inside one"))
            }
            _ => element.children.iter().try_for_each(|child| self.visit(child)),
        }
    }

    fn trace(&mut self, trace: &Element) -> Result<(), Problem> {
        const NAMES: &str = "HIP, HSA, GPU or rocTX";
        let name = (trace.attribute("name")).ok_or_else(|| {
            trace.place.problem(format!("<trace> has no name. Add name=\"...\" with {NAMES}"))
        })?;
        match name.value.trim().to_lowercase().as_str() {
            "roctx" => self.selection.ranges = true,
            "gpu" => self.selection.hsa_copies = true,
            "hsa" => add(&mut self.hsa, listed_calls(trace, domain::HSA_API, &mut self.warnings)?),
            "hip" => {
                self.selection.hip_work = true;
                add(&mut self.hip, listed_calls(trace, domain::HIP_API, &mut self.warnings)?);
            }
            // The profiler's thread traces and the retired KFD domain are also written this way.
            _ => self
                .warnings
                .push(name.place.problem(format!("skipping the trace {:?}. Use {NAMES}", name.value))),
        }
        Ok(())
    }
}

fn listed_calls(trace: &Element, domain: u32, warnings: &mut Vec<Problem>) -> Result<Calls, Problem> {
    const CURE: &str = "List functions as <parameters api=\"NAME, NAME\"/>";
    if let Some(misplaced) = trace.attribute("api") {
        return Err(misplaced.place.problem(format!("<trace> takes no api. {CURE} inside it")));
    }
    let (mut ops, mut any_listed) = (Vec::new(), false);
    for child in &trace.children {
        if child.name != "parameters" {
            return Err(child.place.problem(format!("<{}> cannot be inside <trace>. {CURE}", child.name)));
        }
        if let Some(place) = child.text_place {
            return Err(place.problem(format!("<parameters> takes no text. {CURE}")));
        }
        for list in &child.attributes {
            if list.name != "api" {
                return Err(list.place.problem(format!("<parameters> takes no {}. {CURE}", list.name)));
            }
            let names = list.value.split(|c: char| c == ',' || c == ';' || c.is_whitespace());
            for name in names.filter(|name| !name.is_empty()) {
                any_listed = true;
                match roctracer::op_code(domain, name) {
                    Some(op) => ops.push(op),
                    None => warnings.push(list.place.problem(format!(
                        "skipping {name:?}, which is no function of this API. Check its spelling and its case"
                    ))),
                }
            }
        }
    }
    Ok(if any_listed { Calls::Only(ops) } else { Calls::All })
}

fn add(calls: &mut Calls, more: Calls) {
    match (calls, more) {
        (Calls::All, _) => {}
        (Calls::Only(ops), Calls::Only(more)) => ops.extend(more),
        (calls, more) => *calls = more,
    }
}
