//! What a toolkit costs in the user's build.

use crate::{
    project::{Project, shared_target, workplace},
    report::{Report, heading, interleaved},
};

const ROUNDS: usize = 5;
/// For builds that take minutes.
const FEW_ROUNDS: usize = 2;
const NAMES: [&str; 5] = ["mcp-caps", "rmcp", "turbomcp", "tower-mcp", "floor: no macro"];

fn contenders() -> [Project; 5] {
    ["mcp-caps", "rmcp", "turbomcp", "tower-mcp", "no-macro"].map(|it| Project::new(it, 150, true))
}

fn after_an_edit(
    rounds: usize,
    projects: &mut [Project],
    arguments: &[&str],
    is_incremental: bool,
) -> Vec<Vec<f64>> {
    // Dependencies are built here. A build that is not incremental needs nothing else warm.
    for project in projects.iter_mut() {
        project.cargo(arguments, is_incremental, &shared_target());
    }
    interleaved(rounds, projects.len(), |at| {
        projects[at].edit();
        projects[at].cargo(arguments, is_incremental, &shared_target())
    })
}

pub fn user_crate(report: &mut Report) {
    let mut projects = contenders();
    heading("Building a crate of 150 tools, CPU time", &NAMES);
    for (work, arguments, is_incremental) in [
        ("cargo check", &["check"][..], false),
        ("debug build", &["build"], false),
        ("rebuild after one edit", &["build"], true),
    ] {
        report.row(
            work,
            "s",
            &NAMES,
            &after_an_edit(ROUNDS, &mut projects, arguments, is_incremental),
        );
    }

    let mut projects = [50, 150, 500].map(|tools| Project::new("mcp-caps", tools, true));
    heading("Growth with the number of tools, CPU time", &["50 tools", "150 tools", "500 tools"]);
    for (work, command) in [("cargo check", "check"), ("debug build", "build")] {
        Report::default().row(
            work,
            "s",
            &[""; 3],
            &after_an_edit(ROUNDS, &mut projects, &[command], false),
        );
    }
}

pub fn optimised(report: &mut Report) {
    heading("Optimising a crate of 150 tools, CPU time", &NAMES);
    let samples = after_an_edit(FEW_ROUNDS, &mut contenders(), &["build", "--release"], false);
    report.row("release build", "s", &NAMES, &samples);
}

pub fn from_nothing(report: &mut Report) {
    let names = ["mcp-caps", "rmcp", "rmcp with three libraries"];
    heading("A clean debug build of one tool, CPU time", &names);
    for (work, has_http) in [("clean build", false), ("clean build, with HTTP", true)] {
        let projects = ["mcp-caps", "rmcp", "rmcp-libraries"]
            .map(|toolkit| Project::new(toolkit, 1, has_http));
        let target = workplace().join("clean-target");
        let samples = interleaved(FEW_ROUNDS, projects.len(), |at| {
            let seconds = projects[at].cargo(&["build"], true, &target);
            std::fs::remove_dir_all(&target).unwrap();
            seconds
        });
        report.row(work, "s", &names, &samples);
    }
}
