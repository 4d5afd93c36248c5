//! Templates as RFC 6570 expands them, and spellings that RFC 3986 holds to be the same.

use std::path::{Component, Path};

use mcp_caps::Instance;
use proptest::{collection::vec, prelude::Strategy, sample::select};

use crate::{properties::for_all, support::*};

struct Site;

#[server]
impl Site {
    #[resource("repo://x{/branch}{;v}{#part}")]
    fn repo(branch: Option<String>, v: Option<String>, part: Option<String>) -> String {
        json!([branch, v, part]).to_string()
    }

    #[resource("find://all{?a}{&b,tags*}", list = searches)]
    fn find(a: Option<u8>, b: Option<u8>, tags: Vec<String>) -> String {
        json!([a, b, tags]).to_string()
    }

    #[resource("fixed://all?kind=x{&page}")]
    fn fixed(page: Option<u8>) -> String {
        json!([page]).to_string()
    }

    #[resource("tree://root{/path*}{?ids}")]
    fn tree(path: Vec<String>, ids: Option<Vec<u8>>) -> String {
        json!([path, ids]).to_string()
    }

    #[resource("map://at/{x,y}/{scale,unit}")]
    fn map(x: Option<u16>, y: Option<u16>, scale: Option<u16>, unit: String) -> String {
        json!([x, y, scale, unit]).to_string()
    }

    #[resource("point://at/{x,y}")]
    fn point(x: Option<String>, y: Option<String>) -> String {
        json!([x, y]).to_string()
    }

    #[resource("doc://{name}.{ext}")]
    fn doc(name: String, ext: String) -> String {
        format!("{name}.{ext}")
    }

    #[resource("versioned://v{dir}/{name}.{ext}")]
    fn versioned(dir: String, name: String, ext: String) -> String {
        format!("{dir}/{name}.{ext}\n{name}.{ext}")
    }

    #[resource("cv://all/résumé")]
    fn resume() -> &'static str {
        "fixed"
    }

    #[resource("cv://Team/é/{name}")]
    fn member(name: String) -> String {
        name
    }

    #[tool]
    fn touch(uri: String, updates: &ResourceUpdates) {
        updates.notify(uri);
    }
}

fn searches() -> Vec<Instance> {
    vec![Instance::new(["1"]), Instance::new(["1", "2", "x y,z"])]
}

#[test]
fn every_legal_expansion_matches_and_gives_its_values() {
    let mut client = connect(Site, R4, &[]);
    for (uri, values) in [
        ("repo://x", json!([null, null, null])),
        ("repo://x/main;v=2#a/b", json!(["main", "2", "a/b"])),
        ("repo://x;v", json!([null, "", null])),
        ("repo://x/", json!(["", null, null])),
        ("repo://x/a%2Fb#top", json!(["a/b", null, "top"])),
        ("find://all", json!([null, null, []])),
        ("find://all&b=2", json!([null, 2, []])),
        ("find://all?a=1&tags=x&tags=y%2Cz", json!([1, null, ["x", "y,z"]])),
        ("fixed://all?kind=x", json!([null])),
        ("fixed://all?kind=x&page=3", json!([3])),
        ("map://at/1024,768/50,km", json!([1024, 768, 50, "km"])),
        ("map://at/1024/km", json!([1024, null, null, "km"])),
        ("point://at/1024,", json!(["1024", ""])),
        ("tree://root?ids=", json!([[], []])),
        ("tree://root", json!([[], null])),
        ("tree://root/a/b%20c?ids=1,2", json!([["a", "b c"], [1, 2]])),
    ] {
        assert_eq!(client.read(uri).text(), values.to_string(), "{uri}");
    }
    assert_eq!(client.read("repo://xy").error_code(), Some(-32002));
    let listed = client.request("resources/list", json!({})).result()["resources"].clone();
    assert_eq!(
        [&listed[0]["uri"], &listed[1]["uri"]],
        ["find://all?a=1", "find://all?a=1&b=2&tags=x%20y&tags=z"]
    );
}

#[test]
fn no_read_leaves_its_folder() {
    let mut client = connect(Site, R4, &[]);
    assert_fails_with(&client.read("doc://%2E%2F.%2E%2Fsecret%2Etxt"), "not allowed");
    assert_fails_with(&client.read("find://all?tags=&tags=etc"), "not allowed");
    assert_eq!(client.read("doc://a%2Fb.txt").text(), "a/b.txt");
    let bits = select(&[".", ".", "%2E", "%2e", "/", "%2F", "%2F", "%5C", "a", "%25", "2E"]);
    let starts = select(&["doc://", "versioned://v", "versioned://v/", "tree://root/"]);
    let mut served = 0;
    for_all(3000, (starts, vec(bits, 0..8).prop_map(|it| it.concat())), |(start, rest)| {
        let response = client.read(&format!("{start}{rest}"));
        if !response.is_ok() {
            return;
        }
        served += 1;
        let joined = match serde_json::from_str::<(Vec<String>, Value)>(&response.text()) {
            Ok((segments, _)) => segments.join("/"),
            Err(_) => response.text(),
        };
        for path in joined.replace('\\', "/").lines() {
            let stays = |it| matches!(it, Component::Normal(_) | Component::CurDir);
            assert!(Path::new(path).components().all(stays), "{start}{rest} gives {path}");
        }
    });
    assert!(served > 300, "only {served} were served");
}

#[test]
fn equivalent_spellings_are_read_alike() {
    let mut client = connect(Site, R4, &[]);
    for (uri, text) in [
        ("cv://all/r%C3%A9sum%C3%A9", "fixed"),
        ("CV://ALL/r%c3%a9%73umé", "fixed"),
        ("Cv://tEAM/%c3%a9/Ada", "Ada"),
        ("DOC://Readme.MD", "Readme.MD"),
    ] {
        let response = client.read(uri);
        assert_eq!(
            (response.text(), &response.result()["contents"][0]["uri"]),
            (text.into(), &json!(uri))
        );
    }
    for other in ["cv://all/Résumé", "cv://all%2Frésumé"] {
        assert_eq!(client.read(other).error_code(), Some(-32002), "{other}");
    }
}

#[test]
fn equivalent_spellings_hear_the_same_updates() {
    for revision in [R4, R5] {
        let mut client = connect(Site, revision, &[]);
        client.subscribe("CV://ALL/r%c3%a9sum%C3%A9");
        client.subscribe("cv://all/Résumé");
        client.call("touch", json!({ "uri": "cv://all/résumé" }));
        let updated: Vec<_> =
            client.notifications().iter().filter_map(|it| it["params"]["uri"].as_str()).collect();
        assert_eq!(updated, ["CV://ALL/r%c3%a9sum%C3%A9"]);
    }
}
