//! Misuse must not compile, and the same code must once it is fixed as the error says.
//!
//! `TRYBUILD=overwrite cargo test --all-features --test ui` rewrites the snapshots.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

#[allow(dead_code, reason = "it only has to compile")]
mod fixed {
    mod around;
    mod asking;
    mod checks;
    #[cfg(feature = "client")]
    mod client;
    mod extensions;
    mod guards;
    mod handlers;
    mod scopes;
    #[cfg(feature = "skills")]
    mod skills;
    mod templates;
}

/// The compiler whose wording the snapshots hold. CI compares them on any compiler.
const SNAPSHOT_COMPILER: &str = "rustc 1.100.";

fn cases() -> Vec<PathBuf> {
    let topics =
        ["guards", "handlers", "templates", "asking", "checks", "extensions", "scopes", "around"];
    let topics = topics.into_iter().chain(cfg!(feature = "client").then_some("client"));
    let topics = topics.chain(cfg!(feature = "skills").then_some("skills"));
    let files = topics.flat_map(|topic| fs::read_dir(format!("tests/ui/{topic}")).unwrap());
    let mut cases: Vec<PathBuf> = files.map(|entry| entry.unwrap().path()).collect();
    cases.retain(|path| path.extension().is_some_and(|it| it == "rs"));
    cases.sort();
    cases
}

#[test]
fn misuse_does_not_compile() {
    let version = Command::new("rustc").arg("--version").output().unwrap().stdout;
    let is_demanded = ["CI", "TRYBUILD"].iter().any(|name| std::env::var_os(name).is_some());
    if is_demanded || version.starts_with(SNAPSHOT_COMPILER.as_bytes()) {
        return compare_with_snapshots();
    }
    // Another compiler words things differently. trybuild can only overwrite snapshots, so it runs
    // on copies, in a process of its own. A case that compiles still fails the test.
    let copies = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    for (index, case) in cases().iter().enumerate() {
        fs::copy(
            case,
            copies.path().join(format!("{index}_{}", case.file_name().unwrap().display())),
        )
        .unwrap();
    }
    let mut this_test = Command::new(std::env::current_exe().unwrap());
    this_test
        .arg("misuse_does_not_compile")
        .env("TRYBUILD", "overwrite")
        .env("UI_COPIES", copies.path());
    assert!(this_test.status().unwrap().success());
}

/// A path to skills begins at the package, which for a case is the one that trybuild makes.
fn copy_skills(folder: &Path) {
    let copy =
        Path::new(env!("CARGO_TARGET_TMPDIR")).join("../tests/trybuild/mcp-caps").join(folder);
    fs::create_dir_all(&copy).unwrap();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        match entry.path() {
            path if path.is_dir() => copy_skills(&path),
            path => drop(fs::copy(path, copy.join(entry.file_name())).unwrap()),
        }
    }
}

fn compare_with_snapshots() {
    copy_skills(Path::new("tests/ui/skills/folders"));
    let suite = trybuild::TestCases::new();
    match std::env::var("UI_COPIES") {
        Ok(folder) => suite.compile_fail(format!("{folder}/*.rs")),
        Err(_) => cases().iter().for_each(|case| suite.compile_fail(case)),
    }
}

#[test]
fn each_mistake_has_one_error_and_a_fix_that_compiles() {
    for case in cases() {
        let name = case.file_stem().unwrap().to_str().unwrap();
        let snapshot = fs::read_to_string(case.with_extension("stderr")).unwrap();
        let errors = snapshot.lines().filter(|line| line.starts_with("error")).count();
        assert_eq!(errors, if name == "three_independent_mistakes" { 3 } else { 1 }, "{name}");

        let topic = case.parent().unwrap().file_name().unwrap().display();
        let fixed = fs::read_to_string(format!("tests/ui/fixed/{topic}.rs")).unwrap();
        assert!(fixed.contains(&format!("mod {name} {{")), "{name} has no fixed twin");
    }
}
