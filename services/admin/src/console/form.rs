//! What was typed, kept beside what is wrong with it, so that a page can show both.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::str::FromStr;

use actix_web::ResponseError;
use service_kit::Problem;

/// A new template, with a cart to try, has under 300.
const MAX_FIELDS: usize = 500;
const SEEN_WARNINGS: &str = "seen_warnings";

#[derive(Clone, Default)]
pub struct Form {
    values: BTreeMap<String, String>,
    errors: BTreeMap<String, String>,
    /// Why the form was refused, when no field is at fault.
    pub refusal: Option<String>,
    /// What should be known first. The page then asks whether to go ahead.
    pub warnings: Vec<String>,
}

impl Form {
    pub fn parse(encoded: &[u8]) -> Self {
        Self {
            values: form_urlencoded::parse(encoded)
                .take(MAX_FIELDS)
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
            ..Self::default()
        }
    }

    /// A copy that can be read afresh.
    pub fn values_only(&self) -> Self {
        Self { values: self.values.clone(), ..Self::default() }
    }

    pub fn overlay(&mut self, other: &Self) {
        self.values.extend(other.values.clone());
    }

    /// Takes on what another reading of the same values found wrong.
    pub fn adopt_errors(&mut self, other: Self) {
        self.errors.extend(other.errors);
    }

    pub fn encode(&self) -> String {
        form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.values).finish()
    }

    /// Without surrounding space, which comes with pasting. Empty if the field was not sent.
    pub fn value(&self, name: &str) -> &str {
        self.values.get(name).map_or("", |value| value.trim())
    }

    pub fn has(&self, name: &str) -> bool {
        !self.value(name).is_empty()
    }

    /// Unlike [`Form::has`], this is true of an empty field too.
    pub fn was_sent(&self, name: &str) -> bool {
        self.values.contains_key(name)
    }

    pub fn fields(&self) -> impl Iterator<Item = (&str, &str)> {
        self.values.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    pub fn names_with_values(&self) -> impl Iterator<Item = &str> {
        self.values.keys().map(String::as_str).filter(|name| self.has(name))
    }

    pub fn is(&self, name: &str, value: &str) -> bool {
        self.value(name) == value
    }

    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.values.insert(name.to_owned(), value.into());
    }

    pub fn tick(&mut self, name: &str, ticked: bool) {
        self.set(name, if ticked { "on" } else { "" });
    }

    pub fn take(&mut self, name: &str) -> Option<String> {
        self.values.remove(name)
    }

    pub fn error(&self, name: &str) -> Option<&str> {
        self.errors.get(name).map(String::as_str)
    }

    pub fn errors(&self) -> impl Iterator<Item = (&str, &str)> {
        self.errors.iter().map(|(name, error)| (name.as_str(), error.as_str()))
    }

    pub fn is_valid(&self) -> bool {
        self.errors.is_empty() && self.refusal.is_none()
    }

    /// Whether the form may go ahead: it has no warning, or these very ones have been confirmed.
    pub fn passes_warnings(&mut self, warnings: Vec<String>) -> bool {
        let (seen, all) = (self.take(SEEN_WARNINGS), warnings.join(" "));
        if warnings.is_empty() || seen.is_some_and(|seen| seen == all) {
            return true;
        }
        self.set(SEEN_WARNINGS, all);
        self.warnings = warnings;
        false
    }

    /// `reason` is a sentence, or what the rules give: the rest of one that starts with the field.
    pub fn fail(&mut self, name: &str, reason: impl Display) {
        let reason = reason.to_string();
        let sentence = if reason.starts_with(char::is_lowercase) { format!("This {reason}.") } else { reason };
        self.errors.entry(name.to_owned()).or_insert(sentence);
    }

    /// `None` if the field is empty, or wrong; [`Form::is_valid`] tells which.
    pub fn optional<T, E: Display>(&mut self, name: &str, read: impl FnOnce(&str) -> Result<T, E>) -> Option<T> {
        let outcome = self.has(name).then(|| read(self.value(name)))?;
        outcome.map_err(|reason| self.fail(name, reason)).ok()
    }

    pub fn required<T, E: Display>(&mut self, name: &str, read: impl FnOnce(&str) -> Result<T, E>) -> Option<T> {
        if !self.has(name) {
            self.fail(name, "Fill this in.");
        }
        self.optional(name, read)
    }

    /// An id that a page put there itself: a cursor, or what a button acts on.
    pub fn id<Id: FromStr>(&self, name: &str) -> Option<Id> {
        self.value(name).parse().ok()
    }

    /// Gives what a use case returned, or else keeps its refusal. `fields` says which field an API field, or a problem's
    /// code, points at.
    pub fn accept<T>(&mut self, outcome: Result<T, impl Into<Problem>>, fields: &[(&str, &str)]) -> Option<T> {
        outcome.map_err(|problem| self.refuse(&problem.into(), fields)).ok()
    }

    fn refuse(&mut self, problem: &Problem, fields: &[(&str, &str)]) {
        let (cause, reason) = problem.invalid_field().unwrap_or((problem.code(), problem.detail()));
        if let Some((_, field)) = fields.iter().find(|(known, _)| *known == cause) {
            self.fail(field, reason);
        } else if problem.status_code().is_server_error() {
            tracing::error!(cause = %problem, "a form failed");
            let advice =
                "Couponry could not finish this just now. Send it again in a moment: it takes effect only once.";
            self.refusal = Some(advice.to_owned());
        } else {
            self.refusal = Some(problem.detail().to_owned());
        }
    }
}

/// Reads a field as any of the domain's kinds of text.
pub fn text<T: TryFrom<String>>(value: &str) -> Result<T, T::Error> {
    value.replace("\r\n", "\n").try_into()
}

/// For an `action` that no page of this version sends.
pub fn unknown_action() -> Problem {
    Problem::unreadable("The form does not say what to do.")
}
