//! A whole connection: framing, the decoder, URIs, arguments and answers. The server must end, and
//! write only JSON.

#![no_main]

mod server;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut wire = mcp_caps::testing::Wire::new(server::server());
    wire.send_bytes(bytes);
    wire.close();
    while wire.receive().is_some() {}
});
