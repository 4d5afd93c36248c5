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

/// The exit code, standard output and standard error.
fn try_out(arguments: &[&str]) -> (i32, String, String) {
    let output = server().args(arguments).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

#[test]
fn a_result_goes_to_standard_output_with_values_typed_by_the_schema() {
    for (arguments, expected) in [
        (&["call", "echo", "text=[1] = null"][..], "[1] = null\n"),
        (&["call", "echo", "text=007"], "007\n"),
        (&["call", "count", "numbers=1", "numbers=[2,3]", "anything={}"], "4\n"),
        (&["call", "echo", "text=\x1b[2J\u{9b}\ra\r\n"], "\\u001b[2J\\u009b\\u000da\r\n"),
        (&["call", "print"], ""),
        (&["prompt", "pages_greet", "name=1"], "Greet 1\n"),
        (&["read", "page://home", "--as", "Gemini CLI"], "home\n"),
    ] {
        let (code, output, errors) = try_out(arguments);
        assert_eq!((code, &*output), (0, expected), "{errors}");
    }
    let whole = try_out(&["call", "echo", "text=\x1b\u{9b}", "--json"]).1;
    assert!(!whole.contains(['\x1b', '\u{9b}']));
    assert_eq!(serde_json::from_str::<Value>(&whole).unwrap()["content"][0]["text"], "\x1b\u{9b}");
    assert!(try_out(&["call", "roots", "--as", "vscode"]).1.starts_with("file:///"));
}

#[test]
fn a_failure_goes_to_standard_error() {
    for (arguments, expected_code, words) in [
        (&["call", "confirm"][..], 1, "the user dismissed the question"),
        (&["call", "confirm", "--as", "claude-desktop"], 1, "has not negotiated elicitation.form"),
        (&["call", "count", "numbers=many"], 1, "numbers"),
        (&["call", "ecko"], 1, "`echo`"),
        (&["read", "nothing://here"], 1, "not found"),
        (&["call", "echo", "text"], 2, "NAME=VALUE"),
        (&["call", "echo", "text=a", "text=b"], 2, "twice"),
        (&["call", "echo", "--as", "claude"], 2, "claude-desktop, claude-code"),
        (&["config", "chatgpt"], 2, "--http"),
    ] {
        let (code, output, errors) = try_out(arguments);
        assert_eq!((code, &*output, errors.contains(words)), (expected_code, "", true), "{errors}");
    }
}

#[test]
fn config_prints_nothing_but_the_configuration() {
    for (host, section) in [
        ("claude-desktop", "mcpServers"),
        ("cursor", "mcpServers"),
        ("vs-code", "servers"),
        ("zed", "context_servers"),
    ] {
        let configuration: Value = serde_json::from_str(&try_out(&["config", host]).1).unwrap();
        let command = configuration[section]["outside"]["command"].as_str().unwrap();
        assert_eq!(
            std::fs::canonicalize(command).unwrap(),
            std::fs::canonicalize(server().get_program()).unwrap()
        );
    }
}
