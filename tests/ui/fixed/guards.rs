mod sampling_unchecked {
    use mcp_caps::prelude::*;

    #[tool]
    async fn summarize(llm: &Maybe<Sampling>) -> Result<String> {
        llm.require()?.complete("Summarise this").await
    }
}

mod confirm_unchecked {
    use mcp_caps::prelude::*;

    #[tool]
    async fn delete(user: &Elicitation) -> Result<()> {
        user.confirm("Delete it?").await
    }
}

mod unchecked_through_alias {
    use mcp_caps::prelude::*;

    type MaybeRoots<'call> = &'call Maybe<Roots>;

    #[tool]
    async fn count(roots: MaybeRoots<'_>) -> Result<usize> {
        Ok(roots.require()?.list().await?.len())
    }
}

mod checked_another_guard {
    use mcp_caps::prelude::*;

    #[tool]
    async fn summarize(llm: &Maybe<Sampling>, roots: &Maybe<Roots>) -> Result<String> {
        roots.require()?;
        llm.require()?.complete("Summarise this").await
    }
}

mod unchecked_passed_to_helper {
    use mcp_caps::prelude::*;

    async fn shorten(llm: &Sampling) -> Result<String> {
        llm.complete("Shorter, please").await
    }

    #[tool]
    async fn summarize(llm: &Maybe<Sampling>) -> Result<String> {
        shorten(llm.require()?).await
    }
}

mod form_through_url_guard {
    use mcp_caps::prelude::*;

    #[derive(Form)]
    struct Login {
        name: String,
    }

    #[tool]
    async fn log_in(user: &Elicitation) -> Result<String> {
        Ok(user.form::<Login>("Who are you?").await?.name)
    }
}

mod url_through_form_guard {
    use mcp_caps::prelude::*;

    #[tool]
    async fn log_in(user: &UrlElicitation) -> Result<()> {
        user.open("Log in", "https://example.com/login").await?;
        Ok(())
    }
}

mod built {
    use mcp_caps::prelude::*;

    #[tool]
    async fn summarize(llm: &Sampling) -> Result<String> {
        llm.complete("Summarise this").await
    }
}

mod cloned {
    use mcp_caps::prelude::*;

    #[tool]
    async fn summarize(llm: &Sampling) -> Result<String> {
        let copy = llm;
        copy.complete("Summarise this").await
    }
}

mod deserialised {
    use mcp_caps::prelude::*;

    #[tool]
    async fn summarize(llm: &Sampling) -> Result<String> {
        llm.complete("Summarise this").await
    }
}

mod stored {
    use mcp_caps::prelude::*;

    struct Keeper {
        llm: std::sync::Mutex<Option<String>>,
    }

    #[server]
    impl Keeper {
        #[tool]
        async fn keep(&self, llm: &Sampling) -> Result<()> {
            let kept = llm.complete("Say something").await?;
            *self.llm.lock().unwrap() = Some(kept);
            Ok(())
        }
    }
}

mod spawned {
    use mcp_caps::prelude::*;

    #[tool]
    async fn summarize(llm: &Sampling) -> Result<String> {
        llm.complete("Summarise this").await
    }
}

mod by_value {
    use mcp_caps::prelude::*;

    #[tool]
    fn summarize(_llm: &Sampling) {}
}

mod in_option {
    use mcp_caps::prelude::*;

    #[tool]
    fn summarize(_llm: &Maybe<Sampling>) {}
}

mod static_reference {
    use mcp_caps::prelude::*;

    #[tool]
    fn summarize(_llm: &Sampling) {}
}

mod maybe_of_a_handle {
    use mcp_caps::prelude::*;

    #[tool]
    fn index(progress: &Progress) {
        progress.report(1, 2);
    }
}

mod log_spawned {
    use mcp_caps::prelude::*;

    #[tool]
    async fn crawl(log: &Log) {
        log.info("fetched");
    }
}
