//! Compares a file's ids with each other, since a title or a footer is only odd beside the rest.

use crate::reading::{Tally, Warning};

/// So many notes may stand in a file of any size. A larger one may have one in 20 rows, as the foot of each page.
const FEW_NOTES: u32 = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    Number,
    Email,
    /// It has a space.
    Phrase,
    /// It has no digit.
    Word,
    /// Digits among other characters.
    Code,
}

impl Shape {
    pub(crate) fn of(text: &str) -> Self {
        let digits = text.bytes().filter(u8::is_ascii_digit).count();
        match digits {
            _ if digits == text.len() => Self::Number,
            _ if text.contains(char::is_whitespace) => Self::Phrase,
            _ if text.contains('@') => Self::Email,
            0 => Self::Word,
            _ => Self::Code,
        }
    }
}

/// The text with each run of digits or letters made one character: `a-9` for both `C-17` and `vip-204`.
pub(crate) fn pattern(text: &str) -> Vec<char> {
    let class = |c: char| match c {
        _ if c.is_numeric() => '9',
        _ if c.is_alphabetic() => 'a',
        _ => c,
    };
    let mut classes: Vec<_> = text.chars().map(class).collect();
    classes.dedup();
    classes
}

/// `40 rows`, `End of report` or `Exported: today`, but not `Mary Jane`.
fn reads_as_note(phrase: &str) -> bool {
    let has_count_or_sentence = phrase.contains(char::is_numeric) || phrase.split_whitespace().nth(2).is_some();
    phrase.contains(':') || (has_count_or_sentence && phrase.contains(char::is_alphabetic))
}

/// How many of a file's ids have each shape.
#[derive(Default)]
pub(crate) struct Shapes {
    tallies: [Tally; 5],
    /// Whether some phrase may well be somebody's name.
    has_name: bool,
}

impl Shapes {
    pub(crate) fn add(&mut self, row: u32, id: &str) {
        let shape = Shape::of(id);
        self.tallies[shape as usize].add(row, id);
        self.has_name = self.has_name || (shape == Shape::Phrase && !reads_as_note(id));
    }

    /// Whether the phrases are titles and footers among ids that have no spaces.
    pub(crate) fn phrases_are_notes(&self) -> bool {
        let count = |shape: Shape| self.tallies[shape as usize].count;
        let phrases = count(Shape::Phrase);
        let others = self.tallies.iter().map(|tally| tally.count).sum::<u32>() - phrases;
        let are_few = (1..=others.min(FEW_NOTES.max(others / 20))).contains(&phrases);
        let no_id_is_a_name = count(Shape::Word) == 0 && others >= 3;
        are_few && (!self.has_name || no_id_is_a_name)
    }

    pub(crate) fn warnings(&self) -> impl Iterator<Item = Warning> {
        let mut tallies = self.tallies.clone();
        let notes = if self.phrases_are_notes() {
            std::mem::take(&mut tallies[Shape::Phrase as usize])
        } else {
            Tally::default()
        };
        tallies.sort_by_key(|tally| tally.count);
        let [rarer @ .., usual] = tallies;
        let count = rarer.iter().map(|tally| tally.count).sum();
        let first = rarer.into_iter().filter_map(|tally| tally.first).min_by_key(|first| first.row);
        let unusual = Tally { count, first: first.filter(|_| count * 4 <= usual.count) };
        let warnings = [
            notes.warning("notes_among_ids", "Set apart as a title or a footer", "No coupon is granted for such text."),
            unusual.warning(
                "unusual_ids",
                "Read as an id, but unlike the others",
                "Remove any that is not a customer.",
            ),
        ];
        warnings.into_iter().flatten()
    }
}
