//! Which launcher's job this recorder belongs to. The recorders of one job may share a capture.

/// Each launcher's needed and optional variables, innermost launcher first.
const LAUNCHERS: [(&[&str], &[&str]); 9] = [
    (&["TORCHELASTIC_RUN_ID", "MASTER_ADDR", "MASTER_PORT"], &["TORCHELASTIC_RESTART_COUNT"]),
    (&["PMIX_NAMESPACE"], &[]),
    (&["OMPI_MCA_ess_base_jobid"], &[]),
    (&["PALS_APID"], &[]),
    (&["FLUX_JOB_ID"], &[]),
    (&["PMI_KVSNAME"], &[]),
    (&["PMI_JOBID"], &[]),
    (&["SLURM_JOB_ID"], &["SLURM_STEP_ID"]),
    (&["PBS_JOBID"], &[]),
];

pub fn id(variable: impl Fn(&str) -> Option<String>) -> Option<String> {
    let setting =
        |name: &&str| variable(name).filter(|value| !value.is_empty()).map(|value| format!("{name}={value}"));
    LAUNCHERS.iter().find_map(|(needed, optional)| {
        let mut settings: Vec<String> = needed.iter().map(setting).collect::<Option<_>>()?;
        settings.extend(optional.iter().filter_map(setting));
        Some(settings.join(" "))
    })
}

#[test]
fn steps_differ_and_the_inner_launcher_wins() {
    let id_of = |settings: &[(&str, &str)]| {
        id(|name| Some(settings.iter().find(|setting| setting.0 == name)?.1.into()))
    };
    assert_eq!(id_of(&[]), None);
    assert_eq!(
        id_of(&[("SLURM_JOB_ID", "7"), ("SLURM_STEP_ID", "2")]).unwrap(),
        "SLURM_JOB_ID=7 SLURM_STEP_ID=2"
    );
    assert_eq!(id_of(&[("SLURM_JOB_ID", "7"), ("PMIX_NAMESPACE", "n")]).unwrap(), "PMIX_NAMESPACE=n");
}
