//! Forms: their schemas on each revision, and the check of their answers.

use crate::support::*;

#[derive(Debug, Choice)]
enum Size {
    /// For one
    Small,
    #[choice(name = "xl", title = "For many")]
    Large,
}

#[derive(Debug, Choice)]
enum Topping {
    Olives,
    Basil,
}

/// This comment must not become a root title.
#[derive(Form)]
struct Order {
    /// Where the receipt goes.
    #[form(format = "email", title = "Email")]
    contact: String,
    #[form(min = 1, max = 9, default = 2)]
    count: u8,
    #[form(default = Size::Small)]
    size: Size,
    #[form(default = true)]
    deliver: bool,
    #[form(format = "date")]
    day: Option<String>,
    #[form(min_length = 2, max_length = 5, name = "promoCode")]
    code: Option<String>,
    #[form(min = 0)]
    tip: Option<f64>,
}

#[derive(Form)]
struct Extras {
    #[form(max_length = 1)]
    toppings: Vec<Topping>,
    sizes: Option<Vec<Size>>,
    oven: String,
}

struct Pizzeria;

#[server]
impl Pizzeria {
    #[tool]
    async fn order(user: &Elicitation) -> Result<String> {
        let Order { contact, count, size, deliver, day, code, tip } = user.form("Order").await?;
        Ok(format!("{contact} {count} {size:?} {deliver} {day:?} {code:?} {tip:?}"))
    }

    #[tool]
    async fn extras(user: &Elicitation) -> Result<String> {
        let Extras { toppings, sizes, oven } =
            user.form("Extras").choices("oven", ["wood", "gas"]).await?;
        Ok(format!("{toppings:?} {sizes:?} {oven}"))
    }

    #[tool]
    async fn pick(options: Vec<String>, user: &Elicitation) -> Result<String> {
        user.choose("Which?", options).await
    }
}

fn fill(revision: Revision, tool: &str, content: Value) -> (Response, Value) {
    let mut client = connect(Pizzeria, revision, &[Capability::Elicitation]);
    let response = client.answer(Answer::form(content)).call(tool, json!({}));
    (
        response,
        client
            .questions()
            .first()
            .map(|it| it["params"]["requestedSchema"].clone())
            .unwrap_or_default(),
    )
}

/// rmcp's types write whole numbers as floats.
fn as_floats(value: &Value) -> Value {
    match value {
        Value::Number(number) => json!(number.as_f64()),
        Value::Object(members) => {
            members.iter().map(|(key, it)| (key.clone(), as_floats(it))).collect()
        }
        other => other.clone(),
    }
}

#[test]
fn a_form_has_its_fields_in_order_under_a_bare_root() {
    let expected = json!({
        "type": "object",
        "properties": {
            "contact": { "type": "string", "format": "email", "title": "Email", "description": "Where the receipt goes." },
            "count": { "type": "integer", "minimum": 1, "maximum": 9, "default": 2 },
            "size": { "type": "string", "default": "Small", "oneOf": [{ "const": "Small", "title": "For one" }, { "const": "xl", "title": "For many" }] },
            "deliver": { "type": "boolean", "default": true },
            "day": { "type": "string", "format": "date" },
            "promoCode": { "type": "string", "minLength": 2, "maxLength": 5 },
            "tip": { "type": "number", "minimum": 0 },
        },
        "required": ["contact"],
    });
    for revision in [R4, R5] {
        let (_, schema) = fill(revision, "order", json!({}));
        assert_eq!(as_floats(&schema), as_floats(&expected));
        assert!(
            schema["properties"]
                .as_object()
                .unwrap()
                .keys()
                .eq(expected["properties"].as_object().unwrap().keys())
        );
    }
}

#[test]
fn a_form_is_converted_down_or_fails_before_it_is_sent() {
    let (response, schema) = fill(R3, "order", json!({ "contact": "a@b.c" }));
    assert_eq!(response.text(), "a@b.c 2 Small true None None None");
    assert_eq!(
        schema["properties"]["size"],
        json!({ "type": "string", "enum": ["Small", "xl"], "enumNames": ["For one", "For many"] })
    );
    assert_eq!(
        (schema["properties"]["count"].get("default"), &schema["properties"]["deliver"]["default"]),
        (None, &json!(true))
    );

    let (response, schema) = fill(R3, "extras", json!({}));
    assert_fails_with(
        &response,
        "`toppings` is a multiple choice, which revision 2025-06-18 cannot show",
    );
    assert!(schema.is_null());
}

#[test]
fn answers_are_typed_and_checked() {
    for revision in [R3, R4, R5] {
        let full = json!({ "contact": "a@b.c", "count": "3", "size": "xl", "deliver": false, "day": "2027-02-28", "promoCode": "", "tip": 1.5 });
        assert_eq!(
            fill(revision, "order", full).0.text(),
            r#"a@b.c 3 Large false Some("2027-02-28") None Some(1.5)"#
        );
        for (field, wrong) in [
            ("contact", json!("nobody")),
            ("count", json!(10)),
            ("size", json!("Large")),
            ("day", json!("2027-02-30")),
            ("promoCode", json!("x")),
        ] {
            let mut content = json!({ "contact": "a@b.c" });
            content[field] = wrong;
            assert_fails_with(
                &fill(revision, "order", content).0,
                &format!("malformed: `{field}`"),
            );
        }
        assert_fails_with(&fill(revision, "order", json!({})).0, "`contact`: missing");
    }
}

#[test]
fn choices_can_be_multiple_or_known_only_at_run_time() {
    for revision in [R4, R5] {
        let (response, schema) = fill(
            revision,
            "extras",
            json!({ "toppings": ["Basil"], "sizes": ["xl"], "oven": "gas" }),
        );
        assert_eq!(response.text(), "[Basil] Some([Large]) gas");
        assert_eq!(
            schema["properties"]["toppings"],
            json!({ "type": "array", "items": { "type": "string", "enum": ["Olives", "Basil"] }, "maxItems": 1 })
        );
        assert_fails_with(
            &fill(revision, "extras", json!({ "toppings": ["Basil", "Olives"], "oven": "gas" })).0,
            "at most 1",
        );
        assert_fails_with(
            &fill(revision, "extras", json!({ "toppings": [], "oven": "coal" })).0,
            "`oven`",
        );

        let mut client = connect(Pizzeria, revision, &[Capability::Elicitation]);
        assert_eq!(
            client
                .answer(Answer::choice("b"))
                .call("pick", json!({ "options": ["a", "b"] }))
                .text(),
            "b"
        );
        assert_fails_with(&client.call("pick", json!({ "options": [] })), "nothing to choose from");
    }
}
