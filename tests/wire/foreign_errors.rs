//! Errors with a code of their own, and those of anyhow.

use crate::support::*;

#[test]
fn an_error_can_carry_a_code_and_data() {
    struct Bank;
    #[server]
    impl Bank {
        #[tool]
        fn pay() -> Result<()> {
            Err(Error::msg("too little money").with_code(402).with_data(json!({ "short": 5 })))
                .context("cannot pay")
        }

        #[resource("bank://gone")]
        fn gone() -> Result<()> {
            Err(Error::not_found("closed").with_code(410))
        }
    }
    for revision in [R4, R5] {
        let mut client = connect(Bank, revision, &[]);
        let expected = json!({ "code": 402, "message": "cannot pay: too little money", "data": { "short": 5 } });
        assert_eq!(client.call("pay", json!({})).error(), &expected);
        assert_eq!(client.read("bank://gone").error_code(), Some(410));
    }
}

#[cfg(feature = "anyhow")]
mod with_anyhow {
    use anyhow::anyhow;

    use crate::support::*;

    fn private() -> Result<()> {
        "secret".parse::<u8>().map(drop).context("cannot count")
    }

    #[tool]
    async fn fail(how: &str, user: &Maybe<Elicitation>) -> anyhow::Result<()> {
        let with_more = |error| anyhow::Error::from(error).context("while working");
        match how {
            "own" => Err(anyhow!("the inner words").context("the outer words")),
            "ours" => Ok(private()?),
            "ours, quoted" => {
                Err(anyhow!("it said: {}", anyhow::Error::from(private().unwrap_err())))
            }
            "ours, within" => private().map_err(with_more),
            "asks" => Ok(user.require()?.confirm("Sure?").await?),
            _ => user.require().map(drop).map_err(with_more),
        }
    }

    #[resource("file://missing")]
    fn missing() -> anyhow::Result<String> {
        anyhow::Context::context(std::fs::read_to_string("/no/such/file"), "cannot load")
    }

    struct Open;
    #[server(include(fail, missing), expose(anyhow::Error))]
    impl Open {}

    struct Closed;
    #[server(include(fail, missing))]
    impl Closed {}

    #[test]
    fn exposing_anyhow_shows_its_outer_words_and_none_of_our_private_sources() {
        for (how, exposed, unexposed) in [
            ("own", "the outer words", "`fail` failed"),
            ("ours", "cannot count", "cannot count"),
            ("ours, quoted", "it said: cannot count", "`fail` failed"),
            ("ours, within", "while working", "cannot count"),
        ] {
            let told = [connect(Open, R4, &[]), connect(Closed, R4, &[])]
                .map(|mut it| it.call("fail", json!({ "how": how })).failure().unwrap());
            assert_eq!(told, [exposed, unexposed]);
        }
    }

    #[test]
    fn an_error_keeps_its_kind_inside_anyhow() {
        for how in ["asks", "refused, within"] {
            assert_eq!(
                connect(Closed, R5, &[]).call("fail", json!({ "how": how })).error_code(),
                Some(-32021)
            );
        }
        let mut client = connect(Closed, R4, &[Capability::Elicitation]);
        assert_eq!(
            client
                .answer(Answer::decline())
                .call("fail", json!({ "how": "asks" }))
                .failure()
                .unwrap(),
            "the user declined"
        );
        assert_eq!(client.read("file://missing").error_code(), Some(-32002));
        assert_eq!(connect(Open, R4, &[]).read("file://missing").failure().unwrap(), "cannot load");
    }
}
