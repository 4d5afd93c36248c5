//! The two files that the command line reads.

#![no_main]

use mcp_caps::{Negotiation, manifest::SavedManifest};

libfuzzer_sys::fuzz_target!(|text: &str| {
    drop(Negotiation::from_capture(text));
    if let Ok(saved) = SavedManifest::from_json(text) {
        assert!(saved.changes_since(&saved).0.is_empty());
        let mut rotated = saved.clone();
        for (handler, next) in rotated.handlers.iter_mut().zip(saved.handlers.iter().skip(1)) {
            handler.input_schema.clone_from(&next.input_schema);
        }
        drop((rotated.changes_since(&saved).to_string(), saved.to_markdown()));
    }
});
