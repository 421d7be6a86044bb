//! Findings about collectives.

use super::{Cost, Finding, FindingKind};
use crate::statistics::{median, total};
use crate::units::{count, duration, percent};
use crate::{DeviceSummary, Report};

pub(super) fn findings(report: &Report) -> Vec<Finding> {
    let exposed_ns = total(report.devices.iter().map(|device| device.exposed_comm_ns));
    let straggler = straggler(report);
    // Where the exposed time is mostly the wait for the straggler, overlapping it is no cure.
    let is_told = straggler.as_ref().is_some_and(|(cost, _)| cost.ns >= exposed_ns / 4 * 3);
    let exposed = exposed(report, exposed_ns).filter(|_| !is_told);
    straggler.map(|(_, finding)| finding).into_iter().chain(exposed).collect()
}

fn exposed(report: &Report, exposed_ns: u64) -> Option<Finding> {
    let cost = Cost::of_devices(exposed_ns, report).if_it_matters()?;
    let comm_ns = total(report.devices.iter().map(|device| device.comm_ns));
    let waited_ns =
        total(report.collectives.iter().flat_map(|all| &all.workers).map(|worker| worker.waited_ns));
    let is_matched = report.collectives.is_some();
    let mut text = format!("Communication runs with no compute beside it for {}", cost.words());
    let advice = if waited_ns > comm_ns / 2 {
        text += &format!(
            "; {} of all communication is waiting for the last rank.",
            percent(waited_ns.min(comm_ns), comm_ns)
        );
        "Even out when the ranks reach their collectives; a faster network would change little."
    } else if exposed_ns / 2 > total(report.devices.iter().map(|device| device.compute_ns)) && !is_matched {
        text += ", far longer than all compute.";
        "Trace the other ranks too: a collective's time includes the wait for the last of them."
    } else {
        text += &format!("; {} of it is overlapped.", percent(comm_ns.saturating_sub(exposed_ns), comm_ns));
        "Start collectives earlier, on a stream of their own, or send less: lower precision, or less often."
    };
    Some(cost.finding(FindingKind::ExposedCommunication, None, text, advice))
}

fn straggler(report: &Report) -> Option<(Cost, Finding)> {
    let collectives = report.collectives.as_ref()?;
    let late = &collectives.straggler.as_ref()?.worker;
    let others: Vec<_> =
        collectives.workers[1..].iter().map(|worker| &report.devices[worker.summary]).collect();
    // Waiting that was hidden behind compute cost nothing.
    let cost = Cost {
        ns: late.caused_wait_ns.min(total(others.iter().map(|device| device.exposed_comm_ns))),
        of_ns: total(others.iter().map(|device| device.span_ns)),
        among: others.len() as u64,
    };
    let cost = cost.if_it_matters()?;
    let excess = |figure: fn(&DeviceSummary) -> u64| {
        let usual = median(others.iter().map(|device| figure(device))).unwrap_or(0);
        figure(&report.devices[late.summary]).saturating_sub(usual)
    };
    let (compute_ns, host_ns) = (excess(|device| device.compute_ns), excess(|device| device.idle.host_ns));
    let (why, advice) = match compute_ns.max(host_ns) >= cost.ns / cost.among / 2 {
        true if compute_ns >= host_ns => (
            format!(" Its kernels take {} longer than theirs.", duration(compute_ns)),
            "Balance the work between ranks, and check that device's clocks and temperature.",
        ),
        true => (
            format!(" Its device waits {} longer for its host.", duration(host_ns)),
            "Look at that rank's host: its data loading, logging and CPU affinity.",
        ),
        false => (String::new(), "Compare that rank's report with another's."),
    };
    let text = format!(
        "The straggler is {}: last into {} of {} collectives, it keeps the others waiting for {}.{why}",
        late.name,
        count(late.last),
        count(late.matched),
        cost.words()
    );
    Some((cost, cost.finding(FindingKind::Straggler, Some(&late.name), text, advice)))
}
