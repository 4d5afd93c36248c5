//! Skills that are embedded from a folder.

use mcp_caps::{Caller, scope, testing::TestServer};

use crate::support::*;

struct Library;

#[server(skills = "tests/wire/skills")]
impl Library {}

#[scope("skills")]
struct Study;

struct Locked;

#[server(skills = "examples/skills", skills_scope = Study)]
impl Locked {}

const _: () = Locked::MANIFEST.assert_every_handler_is_scoped();

fn uris(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|it| it["uri"].as_str().unwrap()).collect()
}

#[test]
fn each_skill_lists_all_of_its_files_and_each_is_read_as_it_was_listed() {
    for revision in [R1, R5] {
        let mut client = connect(Library, revision, &[]);
        assert_eq!(
            client.advertised()["extensions"]["io.modelcontextprotocol/skills"],
            json!({ "directoryRead": true })
        );
        let skills = client.request("skills/list", json!({})).result()["skills"].clone();
        assert_eq!(uris(&skills), ["skill://outer/SKILL.md", "skill://outer/inner/SKILL.md"]);
        assert_eq!(
            skills[0]["frontmatter"],
            json!({ "name": "outer", "description": "Saved on Windows: no.", "extra": [1, "no"] })
        );
        let files =
            ["SKILL.md", "empty.txt", "inner/SKILL.md", "pixel.bin", "r%C3%A9sum%C3%A9%20%231.md"]
                .map(|it| format!("skill://outer/{it}"));
        assert_eq!(uris(&skills[0]["resources"]), files);
        for file in skills[0]["resources"].as_array().unwrap() {
            let read = client.read(file["uri"].as_str().unwrap()).result()["contents"][0].clone();
            assert_eq!(read["text"].as_str().map_or(3, str::len), file["size"], "{read}");
        }
        assert!(client.read(&files[0]).text().starts_with("---\r\n"));
        assert_eq!(
            skills[0]["resources"][1]["digest"],
            "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
        );
        assert_eq!(
            client.request("skills/get", json!({ "uri": files[2] })).result()["skill"],
            skills[1]
        );
        let children = client
            .request("resources/directory/read", json!({ "uri": "skill://outer" }))
            .result()["resources"]
            .clone();
        assert_eq!(
            uris(&children),
            files.each_ref().map(|it| it.replace("inner/SKILL.md", "inner"))
        );
        for (method, uri) in [
            ("skills/get", &*files[1]),
            ("resources/directory/read", &files[0]),
            ("resources/directory/read", "skill://out"),
        ] {
            assert_eq!(client.request(method, json!({ "uri": uri })).error_code(), Some(-32602));
        }
    }
}

#[test]
fn a_scope_hides_skills_from_other_callers() {
    let (server, uri) =
        (TestServer::new(Server::new(Locked).public_lists()), "skill://team/triage/SKILL.md");
    for (scopes, count) in [(vec!["skills"], 2), (vec![], 0)] {
        let mut client = server.connect(Caller::new("ada").with_scopes(scopes), R5, &[]);
        let listed = client.request("skills/list", json!({})).result().clone();
        assert_eq!(
            (uris(&listed["skills"]).len(), &listed["cacheScope"]),
            (count, &json!("private"))
        );
        let files = client.request("resources/list", json!({})).result().clone();
        assert_eq!(
            (uris(&files["resources"]).len(), &files["cacheScope"]),
            (2 * count, &json!("private"))
        );
        let asked = [
            ("skills/get", uri),
            ("resources/read", uri),
            ("resources/directory/read", "skill://team"),
        ];
        assert_eq!(
            asked.map(|(method, uri)| client.request(method, json!({ "uri": uri })).is_ok()),
            [count > 0; 3]
        );
    }
}

#[test]
fn the_manifest_and_its_diff_show_skills() {
    let current = Server::new(Library).manifest().unwrap();
    assert!(
        current
            .to_string()
            .lines()
            .any(|it| it.starts_with("skill ") && it.contains("outer skill://outer/SKILL.md"))
    );
    let mut old = current.clone();
    old.handlers.iter_mut().find(|it| it.name == "inner").unwrap().digest = Some("another".into());
    assert!(
        current
            .changes_since(&old)
            .to_string()
            .starts_with("compatible  skill `skill://outer/inner/SKILL.md`: its content changed")
    );
    assert!(Server::new(Locked).manifest().unwrap().changes_since(&current).is_breaking());
}
