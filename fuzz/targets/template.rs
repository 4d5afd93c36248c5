//! The macros' parser of URI templates.

#![no_main]

#[allow(dead_code, reason = "emitting is not fuzzed")]
#[path = "../../mcp-caps-derive/src/template.rs"]
mod template;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(pieces) = template::parse(&format!("a:{text}")) {
        assert!(
            pieces.iter().filter_map(template::Piece::variable).all(|name| text.contains(name))
        );
    }
});
