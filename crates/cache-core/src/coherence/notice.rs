use std::fmt;

/// What a change does to the value that a process holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    Invalidate,
    Expire,
}

/// The message that announces a change.
pub(crate) struct Notice<'a> {
    pub effect: Effect,
    pub origin: &'a str,
    pub key: &'a str,
}

impl<'a> Notice<'a> {
    pub fn parse(message: &'a [u8]) -> Option<Self> {
        let (effect, rest) = str::from_utf8(message).ok()?.split_once(' ')?;
        let (origin, key) = rest.split_once(' ')?;
        Some(Self { effect: if effect == "expire" { Effect::Expire } else { Effect::Invalidate }, origin, key })
    }
}

impl fmt::Display for Notice<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let effect = match self.effect {
            // The word is part of the format that processes of every version share.
            Effect::Invalidate => "kill",
            Effect::Expire => "expire",
        };
        write!(f, "{effect} {} {}", self.origin, self.key)
    }
}
