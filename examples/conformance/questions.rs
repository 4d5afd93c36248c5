//! The fixtures that ask the client.

use mcp_caps::prelude::*;

use crate::Fixtures;

#[derive(Form)]
pub struct Name {
    pub name: String,
}

#[derive(Form)]
struct Account {
    /// User's response
    username: String,
    /// User's email address
    email: String,
}

#[derive(Form)]
struct Approval {
    ok: bool,
}

#[derive(Form)]
struct Colour {
    color: String,
}

#[derive(Form)]
struct Background {
    context: String,
}

#[derive(Form)]
struct Profile {
    #[form(default = "John Doe")]
    name: String,
    #[form(default = 30)]
    age: i64,
    #[form(default = 95.5)]
    score: f64,
    #[form(default = "active")]
    status: String,
    #[form(default = true)]
    verified: bool,
}

#[derive(Form)]
struct Enums {
    #[form(name = "untitledSingle")]
    untitled_single: Option<String>,
    #[form(name = "titledSingle")]
    titled_single: Option<String>,
    #[form(name = "legacyEnum", enum_names)]
    legacy: Option<String>,
    #[form(name = "untitledMulti")]
    untitled_multi: Option<Vec<String>>,
    #[form(name = "titledMulti")]
    titled_multi: Option<Vec<String>>,
}

#[server(part = Questions)]
impl Fixtures {
    /// Samples the model.
    #[tool]
    async fn test_sampling(prompt: String, llm: &Sampling) -> Result<String> {
        Ok(format!("LLM response: {}", llm.complete(prompt).max_tokens(100).await?))
    }

    /// Requires sampling.
    #[tool]
    fn test_missing_capability(_: &Sampling) -> &'static str {
        "Sampling was negotiated."
    }

    /// Shows a form.
    #[tool]
    async fn test_elicitation(message: String, user: &Elicitation) -> Result<String> {
        let Account { username, email } = user.form(message).await?;
        Ok(format!(
            "User response: action=accept, content={}",
            json!({ "username": username, "email": email })
        ))
    }

    /// Shows a form with defaults.
    #[tool]
    async fn test_elicitation_sep1034_defaults(user: &Elicitation) -> Result<String> {
        let Profile { name, age, score, status, verified } = user
            .form("Review your profile")
            .choices("status", ["active", "inactive", "pending"])
            .await?;
        Ok(format!(
            "Elicitation completed: action=accept, content={}",
            json!([name, age, score, status, verified])
        ))
    }

    /// Shows a form with each kind of choice.
    #[tool]
    async fn test_elicitation_sep1330_enums(user: &Elicitation) -> Result<String> {
        let options = ["option1", "option2", "option3"];
        let titled = [("value1", "First"), ("value2", "Second"), ("value3", "Third")];
        let it: Enums = user
            .form("Choose")
            .choices("untitledSingle", options)
            .titled_choices("titledSingle", titled)
            .titled_choices(
                "legacyEnum",
                [("opt1", "Option One"), ("opt2", "Option Two"), ("opt3", "Option Three")],
            )
            .choices("untitledMulti", options)
            .titled_choices("titledMulti", titled)
            .await?;
        let content = json!([
            it.untitled_single,
            it.titled_single,
            it.legacy,
            it.untitled_multi,
            it.titled_multi
        ]);
        Ok(format!("Elicitation completed: action=accept, content={content}"))
    }

    /// Reports progress, and then asks.
    #[tool]
    async fn test_streaming_elicitation(user: &Elicitation, progress: &Progress) -> Result<()> {
        progress.report(0, 1);
        user.confirm("Go on?").await
    }

    /// Asks for a name.
    #[tool]
    async fn test_input_required_result_elicitation(user: &Elicitation) -> Result<String> {
        let Name { name } = user.form("What is your name?").key("user_name").await?;
        Ok(format!("Hello, {name}!"))
    }

    /// Asks the model.
    #[tool]
    async fn test_input_required_result_sampling(llm: &Sampling) -> Result<String> {
        llm.complete("What is the capital of France?").max_tokens(100).key("capital_question").await
    }

    /// Asks for the roots.
    #[tool]
    async fn test_input_required_result_list_roots(roots: &Roots) -> Result<Vec<String>> {
        Ok(roots.list().key("client_roots").await?.into_iter().map(|root| root.uri).collect())
    }

    /// Carries state between two rounds.
    #[tool]
    async fn test_input_required_result_request_state(user: &Elicitation) -> Result<String> {
        let Approval { ok } = user.form("Please confirm").key("confirm").await?;
        Ok(format!("state-ok: {ok}"))
    }

    /// Carries sealed state between two rounds.
    #[tool(read_only, replay)]
    async fn test_input_required_result_tampered_state(user: &Elicitation) -> Result<bool> {
        Ok(user.form::<Approval>("Please confirm").await?.ok)
    }

    /// Asks three questions in one round.
    #[tool]
    async fn test_input_required_result_multiple_inputs(
        user: &Elicitation,
        llm: &Sampling,
        roots: &Roots,
    ) -> Result<String> {
        let (Name { name }, greeting, roots) = try_join!(
            user.form("What is your name?").key("user_name"),
            llm.complete("Generate a greeting").max_tokens(50).key("greeting"),
            roots.list().key("client_roots"),
        )?;
        Ok(format!("{greeting} {name}, with {} roots", roots.len()))
    }

    /// Asks in two rounds.
    #[tool]
    async fn test_input_required_result_multi_round(user: &Elicitation) -> Result<String> {
        let Name { name } = user.form("Step 1: What is your name?").key("step1").await?;
        let Colour { color } =
            user.form("Step 2: What is your favorite color?").key("step2").await?;
        Ok(format!("{name} likes {color}"))
    }

    /// Asks in whichever way the client can answer.
    #[tool]
    async fn test_input_required_result_capabilities(
        user: &Maybe<Elicitation>,
        llm: &Maybe<Sampling>,
    ) -> Result<String> {
        match user.check() {
            Some(user) => Ok(user.form::<Name>("What is your name?").await?.name),
            None => llm.require()?.complete("Suggest a name").await,
        }
    }

    /// A prompt that asks.
    #[prompt]
    async fn test_input_required_result_prompt(user: &Elicitation) -> Result<String> {
        Ok(user
            .form::<Background>("What context should the prompt use?")
            .key("user_context")
            .await?
            .context)
    }
}
