use serde_json::{Value, json};

use crate::{initialize, server};

/// The exit code, and all that was printed.
fn run(arguments: &[&str]) -> (i32, String) {
    let output = server().args(arguments).output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    )
}

fn run_on_file(arguments: &[&str], text: &str) -> (i32, String) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    run(&[arguments, &[file.path().to_str().unwrap()]].concat())
}

#[test]
fn it_has_help_and_its_packages_version() {
    assert_eq!(run(&["--version"]), (0, "outside 1.2.3\n".into()));
    assert!(run(&["--help"]).1.starts_with("Misbehaves on request."));
    assert_eq!(
        [run(&["manifets"]).0, run(&["diff"]).0, run(&["manifest", "--json", "--markdown"]).0],
        [2; 3]
    );
}

#[test]
fn the_manifest_is_a_table_markdown_or_stable_json() {
    assert!(run(&["manifest"]).1.lines().any(|line| line.split_whitespace().eq([
        "tool",
        "rounds",
        "elicitation.form",
        "-",
        "-",
        "replay"
    ])));
    assert!(
        run(&["manifest", "--markdown"])
            .1
            .contains("| tool | rounds | elicitation.form | - | - | replay |")
    );
    assert_eq!(run(&["manifest", "--json"]), run(&["manifest", "--json"]));
}

#[test]
fn clients_judges_known_clients_or_a_capture_and_has_no_colour_in_a_pipe() {
    let (code, table) = run(&["clients"]);
    assert!(code == 0 && table.contains("Zed (2025-11-25)") && !table.contains('\u{1b}'));
    let (code, table) =
        run_on_file(&["clients", "--client"], &initialize(&json!({ "roots": {} })).to_string());
    let verdict = |tool: &str| {
        table
            .lines()
            .find(|line| line.contains(tool))
            .unwrap()
            .rsplit("  ")
            .next()
            .unwrap()
            .to_owned()
    };
    assert!(code == 0 && table.starts_with("test (2025-11-25)"));
    assert_eq!(
        [verdict(" roots "), verdict(" paint ")],
        ["works", "refused: needs elicitation.form"]
    );
    assert_eq!(run_on_file(&["clients", "--client"], "[]").0, 2);
}

#[test]
fn diff_exits_by_what_it_found() {
    let current = run(&["manifest", "--json"]).1;
    assert_eq!(
        run_on_file(&["diff"], &format!("\u{feff}{}", current.replace('\n', "\r\n"))),
        (0, "No changes.\n".into())
    );

    let mut old: Value = serde_json::from_str(&current).unwrap();
    let confirm =
        old["handlers"].as_array_mut().unwrap().iter_mut().find(|it| it["name"] == "confirm");
    confirm.unwrap()["required"] = json!([]);
    let (code, report) = run_on_file(&["diff"], &old.to_string());
    assert!(
        code == 1
            && report.starts_with("BREAKING    tool `confirm`: now requires elicitation.form\n"),
        "{report}"
    );
    assert!(
        report.contains("affects Claude Desktop, ChatGPT, Gemini CLI, opencode, Zed"),
        "{report}"
    );

    old["handlers"].as_array_mut().unwrap().retain(|it| it["name"] != "confirm");
    assert_eq!(
        run_on_file(&["diff"], &old.to_string()),
        (0, "compatible  tool `confirm`: added\n".into())
    );
    assert_eq!(
        [
            run_on_file(&["diff"], "{}").0,
            run_on_file(&["diff"], &current[..99]).0,
            run(&["diff", "missing.json"]).0
        ],
        [2; 3]
    );
}
