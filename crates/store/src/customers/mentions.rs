//! Where stored JSON names a customer. An id may be any text, such as `1` or `EUR`, so only those places are changed.

use serde_json::Value;

#[derive(Clone)]
pub(super) struct Replacement {
    pub from: String,
    pub to: String,
}

/// `None` if the document names none of the customers.
pub(super) fn in_document(json: &str, replacements: &[&Replacement]) -> serde_json::Result<Option<String>> {
    let before: Value = serde_json::from_str(json)?;
    let mut after = before.clone();
    replacements.iter().for_each(|replacement| replacement.in_value(&mut after));
    Ok((after != before).then(|| after.to_string()))
}

impl Replacement {
    /// The id as it stands inside a JSON string.
    pub fn as_in_json(&self) -> String {
        let quoted = Value::from(self.from.as_str()).to_string();
        quoted[1..quoted.len() - 1].to_owned()
    }

    /// For the metadata of one of the customer's own orders, where any value may be their id.
    pub fn in_notes(&self, json: &str) -> serde_json::Result<String> {
        let mut notes = serde_json::from_str(json)?;
        self.everywhere(&mut notes);
        Ok(notes.to_string())
    }

    fn in_value(&self, value: &mut Value) {
        match value {
            Value::Object(fields) => {
                let is_theirs = fields.get("customer_id").is_some_and(|id| *id == self.from);
                for (name, value) in fields {
                    match (name.as_str(), value) {
                        ("customer_id" | "used_by" | "into", value) => self.everywhere(value),
                        ("metadata", value) if is_theirs => self.everywhere(value),
                        ("metadata" | "cart", _) => {}
                        ("first_ids" | "last_ids", value) => self.everywhere(value),
                        // The start of a row of a file, a header that was no header, and a warning that quotes either.
                        ("text" | "header", Value::String(text)) => *text = self.in_heading(text),
                        ("message", Value::String(text)) => {
                            *text = text.replace(&format!("\"{}\"", self.from), &format!("\"{}\"", self.to))
                        }
                        (_, value) => self.in_value(value),
                    }
                }
            }
            Value::Array(items) => match &mut items[..] {
                // A row of a distribution. If it is still to be served, it must get no coupon.
                [Value::Number(_), id, reason, ..] if *id == self.from => {
                    *id = self.to.as_str().into();
                    if reason.is_null() {
                        *reason = "invalid_id".into();
                    }
                }
                // One of a batch of coupons.
                [Value::String(coupon_id), id] if *id == self.from && uuid::Uuid::try_parse(coupon_id).is_ok() => {
                    *id = self.to.as_str().into()
                }
                items => items.iter_mut().for_each(|item| self.in_value(item)),
            },
            _ => {}
        }
    }

    /// A title may be about anything, so an id is replaced there only where it is unlikely to be a word or a year.
    fn in_heading(&self, text: &str) -> String {
        let (id, digits) = (&self.from, self.from.bytes().filter(u8::is_ascii_digit).count());
        if id.contains('@') || (digits > 0 && id.len() >= 8) {
            self.among_words(text)
        } else if digits == id.len() && digits <= 4 {
            text.to_owned()
        } else {
            Vec::from_iter(text.split(", ").map(|cell| if cell == id { &self.to } else { cell })).join(", ")
        }
    }

    fn among_words(&self, text: &str) -> String {
        let (mut rewritten, mut done) = (String::new(), 0);
        for (start, id) in text.match_indices(&self.from) {
            let end = start + id.len();
            let neighbours = [text[..start].chars().next_back(), text[end..].chars().next()];
            if neighbours.into_iter().flatten().all(|it| it.is_whitespace() || ",;:\"<>()".contains(it)) {
                rewritten.extend([&text[done..start], &self.to]);
                done = end;
            }
        }
        rewritten + &text[done..]
    }

    fn everywhere(&self, value: &mut Value) {
        match value {
            Value::String(text) if *text == self.from => text.clone_from(&self.to),
            Value::Array(items) => items.iter_mut().for_each(|item| self.everywhere(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.everywhere(field)),
            _ => {}
        }
    }
}
