//! What a toolkit costs in the user's build.

use crate::{
    project::{Project, shared_target, workplace},
    report::{Report, heading, interleaved},
};

const ROUNDS: usize = 3;

fn after_an_edit(
    projects: &mut [Project],
    arguments: &[&str],
    is_incremental: bool,
) -> Vec<Vec<f64>> {
    // Dependencies are built here. A build that is not incremental needs nothing else warm.
    for project in projects.iter_mut() {
        project.cargo(arguments, is_incremental, &shared_target());
    }
    interleaved(ROUNDS, projects.len(), |at| {
        projects[at].edit();
        projects[at].cargo(arguments, is_incremental, &shared_target())
    })
}

pub fn user_crate(report: &mut Report) {
    let names = ["mcp-caps", "rmcp", "turbomcp", "tower-mcp", "floor: no macro"];
    let mut projects = ["mcp-caps", "rmcp", "turbomcp", "tower-mcp", "no-macro"]
        .map(|it| Project::new(it, 150, true));
    heading("Building a crate of 150 tools, CPU time", &names);
    for (work, arguments, is_incremental) in [
        ("cargo check", &["check"][..], false),
        ("debug build", &["build"], false),
        ("rebuild after one edit", &["build"], true),
        ("release build", &["build", "--release"], false),
    ] {
        report.row(work, "s", &names, &after_an_edit(&mut projects, arguments, is_incremental));
    }

    let mut projects = [50, 150, 500].map(|tools| Project::new("mcp-caps", tools, true));
    heading("Growth with the number of tools, CPU time", &["50 tools", "150 tools", "500 tools"]);
    for (work, command) in [("cargo check", "check"), ("debug build", "build")] {
        Report::default().row(
            work,
            "s",
            &[""; 3],
            &after_an_edit(&mut projects, &[command], false),
        );
    }
}

pub fn from_nothing(report: &mut Report) {
    let names = ["mcp-caps", "rmcp"];
    heading("A clean debug build of one tool, CPU time", &names);
    for (work, has_http) in [("clean build", false), ("clean build, with HTTP", true)] {
        let projects = names.map(|toolkit| Project::new(toolkit, 1, has_http));
        let target = workplace().join("clean-target");
        let samples = interleaved(2, projects.len(), |at| {
            let seconds = projects[at].cargo(&["build"], true, &target);
            std::fs::remove_dir_all(&target).unwrap();
            seconds
        });
        report.row(work, "s", &names, &samples);
    }
}
