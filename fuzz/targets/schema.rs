//! Compiling a schema, checking a value and comparing schemas. The input is two lines of JSON.

#![no_main]

#[allow(dead_code, unused_imports, reason = "publishing is not fuzzed")]
#[path = "../../mcp-caps-core/src/schema/mod.rs"]
mod schema;

use serde_json::Value;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut documents = text.lines().map(serde_json::from_str::<Value>);
    let (Some(Ok(first)), Some(Ok(mut second))) = (documents.next(), documents.next()) else {
        return;
    };
    schema::exclusions(&first, &second);
    if let Some(Ok(shape)) = first.as_object().map(schema::Shape::compile) {
        let before = second.clone();
        drop(shape.verify(&mut second));
        assert_eq!(second, before);
        drop(shape.mend(&mut second));
    }
});
