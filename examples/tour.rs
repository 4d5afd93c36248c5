//! Connects real rmcp clients, with different revisions and capabilities, to the `notes` server.

#![allow(deprecated, reason = "rmcp marks sampling so")]

#[path = "notes/notes.rs"]
mod notes;

use std::{
    error::Error,
    path::Path,
    sync::atomic::{AtomicBool, Ordering::SeqCst},
};

use mcp_caps::{Revision, Server};
use rmcp::{
    ClientHandler, ErrorData, RoleClient, ServiceError,
    model::*,
    service::{ClientLifecycleMode, RequestContext, serve_client_with_lifecycle},
};
use serde_json::{Value, json};

/// A host whose model always gives the same summary, and whose user always says yes.
struct Host {
    info: InitializeRequestParams,
    was_asked: AtomicBool,
}

impl ClientHandler for Host {
    fn get_info(&self) -> InitializeRequestParams {
        self.info.clone()
    }

    async fn create_message(
        &self,
        _: CreateMessageRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<CreateMessageResult, ErrorData> {
        self.was_asked.store(true, SeqCst);
        Ok(CreateMessageResult::new(
            SamplingMessage::assistant_text("Two things to buy."),
            "canned".into(),
        ))
    }

    async fn create_elicitation(
        &self,
        _: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        self.was_asked.store(true, SeqCst);
        Ok(ElicitResult::new(ElicitationAction::Accept).with_content(json!({ "confirm": true })))
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let both = json!({ "sampling": {}, "elicitation": {} });
    for (revision, capabilities) in [
        (Revision::V2024_11_05, json!({})),
        (Revision::V2025_03_26, both.clone()),
        (Revision::V2025_06_18, json!({ "elicitation": {} })),
        (Revision::V2025_11_25, both.clone()),
        (Revision::V2026_07_28, both),
        (Revision::V2026_07_28, json!({})),
    ] {
        println!("A client on {revision} that declares {capabilities}");
        std::fs::write(folder.path().join("shopping.md"), "Shopping\nMilk\nBread")?;
        visit(folder.path(), revision, capabilities).await?;
    }
    Ok(())
}

async fn visit(
    folder: &Path,
    revision: Revision,
    capabilities: Value,
) -> Result<(), Box<dyn Error>> {
    let ((writer, input), (output, reader)) =
        (tokio::io::duplex(1 << 16), tokio::io::duplex(1 << 16));
    tokio::spawn(Server::new(notes::Notes::in_folder(folder.into())).serve_streams(input, output));

    let version: ProtocolVersion = serde_json::from_value(revision.as_str().into())?;
    let info = InitializeRequestParams::new(
        serde_json::from_value(capabilities)?,
        Implementation::new("tour", "1"),
    );
    let lifecycle = match revision.has_handshake() {
        true => ClientLifecycleMode::Initialize,
        false => ClientLifecycleMode::Discover { preferred_versions: vec![version.clone()] },
    };
    let host = Host { info: info.with_protocol_version(version), was_asked: false.into() };
    let client = serve_client_with_lifecycle(host, (reader, writer), lifecycle).await?;

    for tool in ["summarize", "delete"] {
        let call =
            CallToolRequestParams::new(tool).with_arguments(object(json!({ "name": "shopping" })));
        let (has_failed, text) = match client.call_tool(call).await {
            Ok(result) => {
                let text = result
                    .content
                    .first()
                    .and_then(ContentBlock::as_text)
                    .map(|it| it.text.clone());
                (result.is_error == Some(true), text.unwrap_or_default())
            }
            Err(ServiceError::McpError(error)) => (true, error.message.into()),
            Err(error) => return Err(error.into()),
        };
        let verdict = match (has_failed, client.service().was_asked.swap(false, SeqCst)) {
            (true, _) => "refused",
            (false, true) => "worked",
            (false, false) => "fell back",
        };
        println!("{}", format!("  {tool:<10} {verdict:<10} {text}").trim_end());
    }
    client.cancel().await?;
    Ok(())
}
