//! Reads a phone number as people type it, and gives it in E.164.

use anyhow::anyhow;
use phonenumber::metadata::DATABASE;
use phonenumber::{Mode, ParseError, PhoneNumber, Type, country};
use service_kit::settings::List;
use unicode_normalization::UnicodeNormalization;

const MAX_BYTES: usize = 100;
/// Besides spaces. Phones put the invisible marks of direction around a number that is copied from their contacts.
const PUNCTUATION: &str = "-./()\u{2010}\u{2011}\u{2012}\u{2013}\u{2212}\u{200e}\u{200f}\u{202a}\u{202c}\u{202d}";

/// Where texts may go, or empty for everywhere. A number with no country code is taken to be of the first.
#[derive(Clone)]
pub struct Countries(Vec<country::Id>);

impl Countries {
    pub fn new(setting: &List) -> anyhow::Result<Self> {
        let read = |code: &str| {
            code.to_uppercase()
                .parse()
                .map_err(|_| anyhow!("discovery.countries: {code} is no country's code, such as DE"))
        };
        setting.iter().map(read).collect::<Result<_, _>>().map(Self)
    }

    /// The id that a customer with this number would have, whether or not it can be texted now.
    pub fn id_of(&self, typed: &str) -> Option<String> {
        self.parse(typed).map(|number| number.format().mode(Mode::E164).to_string())
    }

    fn parse(&self, typed: &str) -> Option<PhoneNumber> {
        let plain: String = typed.nfkc().filter(|c| !c.is_whitespace() && !PUNCTUATION.contains(*c)).collect();
        if typed.len() > MAX_BYTES || !plain.strip_prefix('+').unwrap_or(&plain).chars().all(char::is_numeric) {
            return None;
        }
        // Given a country, the library would strip that country's trunk prefix from a foreign number too.
        let parsed = match self.without_international_prefix(&plain) {
            Some(digits) => phonenumber::parse(None, format!("+{digits}")),
            None => self.read_without_prefix(&plain),
        };
        parsed.ok().filter(phonenumber::is_valid)
    }

    /// The error completes a sentence about the number.
    pub fn read_number(&self, typed: &str) -> Result<String, &'static str> {
        let number =
            self.parse(typed).ok_or("must be a phone number with its country code, such as +49 151 23456789")?;
        if !self.0.is_empty() && !number.country().id().is_some_and(|country| self.0.contains(&country)) {
            return Err("is in a country to which no texts are sent");
        }
        match number.number_type(&DATABASE) {
            Type::PremiumRate | Type::SharedCost => Err("must not be a number that charges its callers"),
            _ => Ok(number.format().mode(Mode::E164).to_string()),
        }
    }

    /// It may be a mobile number that has lost its plus, which some countries would take for a long landline.
    fn read_without_prefix(&self, digits: &str) -> Result<PhoneNumber, ParseError> {
        let national = phonenumber::parse(self.0.first().copied(), digits)?;
        let is_mobile =
            |number: &PhoneNumber| matches!(number.number_type(&DATABASE), Type::Mobile | Type::FixedLineOrMobile);
        let with_plus = phonenumber::parse(None, format!("+{digits}"))
            .ok()
            .filter(|number| number.code().value() == national.code().value());
        Ok(with_plus.filter(|number| is_mobile(number) && !is_mobile(&national)).unwrap_or(national))
    }

    fn without_international_prefix<'n>(&self, number: &'n str) -> Option<&'n str> {
        number.strip_prefix('+').or_else(|| {
            let Some(home) = self.0.first() else { return number.strip_prefix("00") };
            let prefix = DATABASE.by_id(home.as_ref())?.international_prefix()?.find(number)?;
            (prefix.start() == 0).then(|| &number[prefix.end()..])
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(countries: &str, typed: &str) -> Result<String, &'static str> {
        Countries::new(&serde_json::from_value(countries.into()).unwrap()).unwrap().read_number(typed)
    }

    #[test]
    fn a_number_is_the_same_however_it_is_typed() {
        let marked = "\u{202a}+49\u{a0}151\u{2011}23456789\u{202c}";
        for typed in
            ["+4915123456789", " +49 (0) 151 234-567-89\n", "0049 151 23456789", "＋４９１５１２３４５６７８９", marked]
        {
            assert_eq!([read("", typed), read("DE", typed)].map(Result::unwrap), ["+4915123456789"; 2], "{typed}");
        }
        assert_eq!(read("de,us", "0151/23456789").unwrap(), "+4915123456789");
        assert_eq!(read("DE", "49 151 23456789").unwrap(), "+4915123456789");
        assert_eq!(read("US", "(415) 555-2671").unwrap(), "+14155552671");
        assert_eq!(read("US,DE", "011 49 151 23456789").unwrap(), "+4915123456789");
        assert_eq!(read("DE,IT", "+39 312 345 6789").unwrap(), "+393123456789");
    }

    #[test]
    fn what_cannot_or_must_not_be_texted_is_refused() {
        for typed in ["", "+", "0151 23456789", "+49 151", "+49 151 23456789 ext. 5", "+½", &"9".repeat(5000)] {
            assert!(read("", typed).unwrap_err().contains("country code"), "{typed}");
        }
        assert!(read("US", "+1 876 210 1234").unwrap_err().contains("no texts"), "Jamaica shares the code 1");
        assert!(read("DE", "0900 1234567").unwrap_err().contains("charges"));
    }
}
