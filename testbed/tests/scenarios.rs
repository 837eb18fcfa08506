//! Plays every scenario on real processes, through the same command that a person would type.

use std::process::Command;

fn testbed(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ballast-testbed"));
    command.args(args);
    command
}

#[test]
fn every_scenario_passes() {
    // The output is inherited, so that progress shows during the minutes that this takes.
    assert!(testbed(&["run"]).status().unwrap().success());
}

#[test]
fn an_unknown_scenario_is_refused_before_any_bed_starts() {
    let output = testbed(&["run", "none-such"]).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(
        String::from_utf8_lossy(&output.stderr).contains("\"none-such\" is neither a file nor a scenario")
    );
}
