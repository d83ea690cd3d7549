//! What a write gave, in a form that can be kept for its repeats.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Result;

/// How far a write has got. The numbers are stored, and so never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::FromRepr)]
#[repr(i32)]
pub enum Completion {
    Done = 200,
    Created = 201,
    /// The rest of the work goes on in the background.
    Accepted = 202,
}

/// A `T` with its JSON. A repeat gets the very bytes of the first time, even from a later version whose `T` differs.
#[derive(Clone, Debug)]
pub struct Outcome<T> {
    completion: Completion,
    /// `None` when the JSON is all that there is, as for a repeat.
    value: Option<T>,
    json: String,
    json_for_repeats: Option<String>,
}

impl<T: Serialize> Outcome<T> {
    pub fn done(value: T) -> Result<Self> {
        Self::new(Completion::Done, value)
    }

    pub fn created(value: T) -> Result<Self> {
        Self::new(Completion::Created, value)
    }

    pub fn accepted(value: T) -> Result<Self> {
        Self::new(Completion::Accepted, value)
    }

    fn new(completion: Completion, value: T) -> Result<Self> {
        Ok(Self { completion, json: serde_json::to_string(&value)?, value: Some(value), json_for_repeats: None })
    }

    /// For a value with a secret that must not be stored: repeats get `instead`.
    pub fn repeating_as(self, instead: &T) -> Result<Self> {
        Ok(Self { json_for_repeats: Some(serde_json::to_string(instead)?), ..self })
    }
}

impl<T> Outcome<T> {
    /// The outcome of a write that was done before.
    pub fn from_json(completion: Completion, json: String) -> Self {
        Self { completion, value: None, json, json_for_repeats: None }
    }

    pub(crate) fn json_for_repeats(&self) -> &str {
        self.json_for_repeats.as_ref().unwrap_or(&self.json)
    }

    /// For an outcome that is known to be one variant of an enum, whose JSON is that variant's own.
    pub fn narrow<U>(self, variant: impl FnOnce(T) -> Option<U>) -> Outcome<U> {
        let Self { completion, value, json, json_for_repeats } = self;
        Outcome { completion, value: value.and_then(variant), json, json_for_repeats }
    }

    /// Whether the write was done before, by an earlier request.
    pub fn is_repeat(&self) -> bool {
        self.value.is_none()
    }

    /// `None` for a repeat.
    pub fn value(&self) -> Option<&T> {
        self.value.as_ref()
    }

    pub fn completion(&self) -> Completion {
        self.completion
    }

    pub fn into_json(self) -> String {
        self.json
    }

    pub fn into_value(self) -> Result<T>
    where
        T: DeserializeOwned,
    {
        self.value.map_or_else(|| Ok(serde_json::from_str(&self.json)?), Ok)
    }
}
