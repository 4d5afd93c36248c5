use mcp_caps::prelude::*;

struct Keeper {
    llm: std::sync::Mutex<Option<&'static Sampling>>,
}

#[server]
impl Keeper {
    #[tool]
    async fn keep(&self, llm: &Sampling) -> Result<()> {
        let kept = llm;
        *self.llm.lock().unwrap() = Some(kept);
        Ok(())
    }
}

fn main() {}
