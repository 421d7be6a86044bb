//! The ranges around a launch, outermost first, as one text: a JSON array of their messages.
//!
//! One text compresses to almost nothing, any message fits, and SQL engines can take it apart.

pub fn join<'a>(messages: impl IntoIterator<Item = &'a str>) -> String {
    serde_json::to_string(&messages.into_iter().collect::<Vec<_>>()).unwrap_or_default()
}

/// Text that is not a path counts as one message.
pub fn split(path: &str) -> Vec<String> {
    serde_json::from_str(path).unwrap_or_else(|_| vec![path.to_owned()])
}

#[test]
fn messages_survive_whatever_they_hold() {
    let messages = ["a\",\"b", "", "x/y > z\n"];
    assert_eq!(split(&join(messages)), messages);
}
