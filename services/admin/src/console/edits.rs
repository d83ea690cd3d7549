//! A form that edits something sends back what each field was when it was shown. So only the fields that were touched are
//! saved, and a colleague's change to another is kept.

use super::form::Form;

impl Form {
    /// Brings a field up to what is stored now. If it is touched it keeps what was typed, and gets an error if somebody else
    /// has changed it too.
    pub fn catch_up(&mut self, name: &str, stored: &str) {
        self.catch_up_showing(name, stored, &format!("“{stored}”"));
    }

    /// For a value that people do not read as a field holds it.
    pub fn catch_up_showing(&mut self, name: &str, stored: &str, shown_as: &str) {
        if !self.is_touched(name) {
            self.set(name, stored);
        } else if ![self.value(name), self.value(&was(name))].iter().any(|known| is_same(known, stored)) {
            let conflict =
                format!("Somebody changed this to {shown_as} after you opened the page. Save again to replace it.");
            self.fail(name, conflict);
        }
        self.set(&was(name), stored);
    }

    pub fn catch_up_tick(&mut self, name: &str, is_ticked: bool) {
        self.catch_up(name, if is_ticked { "on" } else { "" });
    }

    pub fn is_touched(&self, name: &str) -> bool {
        self.as_shown(name).is_some_and(|shown| !is_same(self.value(name), shown))
    }

    /// `None` for a field that edits nothing.
    pub fn as_shown(&self, name: &str) -> Option<&str> {
        self.was_sent(&was(name)).then(|| self.value(&was(name)))
    }

    /// `None` unless the field is touched, and can be read.
    pub fn touched<T>(&mut self, name: &str, read: impl FnOnce(&mut Self, &str) -> Option<T>) -> Option<T> {
        if self.is_touched(name) { read(self, name) } else { None }
    }
}

fn was(name: &str) -> String {
    format!("was_{name}")
}

/// A browser sends every line break as CRLF.
fn is_same(this: &str, that: &str) -> bool {
    this.trim().lines().eq(that.trim().lines())
}
