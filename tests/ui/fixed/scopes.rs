mod unchecked_passed_to_store {
    use mcp_caps::{Allowed, prelude::*, scope};

    #[scope("write")]
    struct Write;

    fn erase(_: &Allowed<Write>) {}

    #[tool]
    fn delete(may: &Maybe<Allowed<Write>>) -> Result<()> {
        erase(may.require()?);
        Ok(())
    }
}

mod unchecked_converted {
    use mcp_caps::{Allowed, prelude::*, scope};

    #[scope("read")]
    struct Read;

    #[scope("write", implies(Read))]
    struct Write;

    #[tool]
    fn show(may: &Maybe<Allowed<Write>>) -> Result<()> {
        let _: &Allowed<Read> = may.require()?.implied();
        Ok(())
    }
}

mod proof_of_another_scope {
    use mcp_caps::{Allowed, prelude::*, scope};

    #[scope("read")]
    struct Read;

    #[scope("write")]
    struct Write;

    fn erase(_: &Allowed<Write>) {}

    #[tool]
    fn delete(may: &Allowed<Write>) {
        erase(may);
    }
}

mod not_implied {
    use mcp_caps::{Allowed, prelude::*, scope};

    #[scope("read")]
    struct Read;

    #[scope("write", implies(Read))]
    struct Write;

    fn load(_: &Allowed<Read>) {}

    #[tool]
    fn show(may: &Allowed<Write>) {
        load(may.implied());
    }
}

mod built {
    use mcp_caps::{Allowed, prelude::*, scope};

    #[scope("write")]
    struct Write;

    #[tool]
    fn delete(may: &Allowed<Write>) {
        let _may = may;
    }
}

mod cloned {
    use mcp_caps::{Allowed, prelude::*, scope};

    #[scope("write")]
    struct Write;

    #[tool]
    fn delete(may: &Allowed<Write>) {
        let _copy = may;
    }
}

mod not_declared {
    use mcp_caps::{Allowed, prelude::*, scope};

    #[scope("write")]
    struct Write;

    #[tool]
    fn delete(_: &Allowed<Write>) {}
}

mod no_name {
    use mcp_caps::scope;

    #[scope("read")]
    struct Read;
}

mod two_words {
    use mcp_caps::scope;

    #[scope("both")]
    struct Both;
}

mod on_an_enum {
    use mcp_caps::scope;

    #[scope("read")]
    struct Read;
}

mod implies_itself {
    use mcp_caps::scope;

    #[scope("read")]
    struct Read;
}

mod handler_forgotten {
    use mcp_caps::{Allowed, prelude::*, scope};

    #[scope("read")]
    struct Read;

    struct Notes;

    #[server]
    impl Notes {
        #[tool]
        fn show(_: &Allowed<Read>) {}

        #[tool]
        fn export(_: &Allowed<Read>) {}
    }

    const _: () = Notes::MANIFEST.assert_every_handler_is_scoped();
}

mod caller_by_value {
    use mcp_caps::{Caller, prelude::*};

    #[tool]
    fn whoami(_caller: &Caller) {}
}

mod list_takes_a_guard {
    use mcp_caps::prelude::*;

    fn names(_: &Session) -> Vec<String> {
        Vec::new()
    }

    #[resource("note://{name}", list = names)]
    fn note(name: String) -> String {
        name
    }
}

mod subscribe_gives_no_bool {
    use mcp_caps::{Caller, prelude::*};

    fn may_watch(caller: &Caller) -> bool {
        caller.id() == "ada"
    }

    #[resource("me://profile", subscribe = may_watch)]
    fn profile(_caller: &Caller) {}
}

mod kept {
    use mcp_caps::{Allowed, prelude::*, scope};

    #[scope("write")]
    struct Write;

    fn keep(_: Option<&Allowed<Write>>) {}

    #[tool]
    fn delete(may: &Maybe<Allowed<Write>>) {
        keep(may.check());
    }
}

mod maybe_of_a_scope {
    use mcp_caps::prelude::*;

    #[mcp_caps::scope("read")]
    struct Read;

    #[tool]
    fn look(may: &Maybe<mcp_caps::Allowed<Read>>) -> bool {
        may.check().is_some()
    }
}

mod maybe_of_a_caller {
    use mcp_caps::prelude::*;

    #[tool]
    fn greet(caller: Option<&mcp_caps::Caller>) -> bool {
        caller.is_some()
    }
}
