//! Reads a phone number as people type it, and gives it in E.164.

use anyhow::anyhow;
use rlibphonenumber::{PHONE_NUMBER_UTIL, PhoneNumber, PhoneNumberFormat, PhoneNumberType as Type, Region};
use service_kit::settings::List;
use unicode_normalization::UnicodeNormalization;

const MAX_BYTES: usize = 100;
/// Besides spaces. Phones put the invisible marks of direction around a number that is copied from their contacts.
const PUNCTUATION: &str = "-./()\u{2010}\u{2011}\u{2012}\u{2013}\u{2212}\u{200e}\u{200f}\u{202a}\u{202c}\u{202d}";

/// Where texts may go, or empty for everywhere. A number with no country code is taken to be of the first.
#[derive(Clone)]
pub struct Countries(Vec<Region>);

impl Countries {
    pub fn new(setting: &List) -> anyhow::Result<Self> {
        let read = |code: &str| {
            let region = code
                .to_uppercase()
                .parse()
                .ok()
                .filter(|it| PHONE_NUMBER_UTIL.get_country_code_for_region(*it).is_some());
            region.ok_or_else(|| anyhow!("discovery.countries: {code} is no country's code, such as DE"))
        };
        setting.iter().map(read).collect::<Result<_, _>>().map(Self)
    }

    /// The id that a customer with this number would have, whether or not it can be texted now.
    pub fn id_of(&self, typed: &str) -> Option<String> {
        self.parse(typed).map(|number| number.format_as(PhoneNumberFormat::E164).into_owned())
    }

    fn parse(&self, typed: &str) -> Option<PhoneNumber> {
        let plain: String = typed.nfkc().filter(|c| !c.is_whitespace() && !PUNCTUATION.contains(*c)).collect();
        if typed.len() > MAX_BYTES || !plain.strip_prefix('+').unwrap_or(&plain).chars().all(char::is_numeric) {
            return None;
        }
        let read = |text: &str, home| PhoneNumber::parse(text, home).ok().filter(PhoneNumber::is_valid);
        let Some(&home) = self.0.first() else {
            return read(&plain.strip_prefix("00").map_or(plain.clone(), |digits| format!("+{digits}")), None);
        };
        // It may be a mobile number that has lost its plus, which some countries would take for a long landline.
        let is_mobile = |number: &PhoneNumber| matches!(number.get_type(), Type::Mobile | Type::FixedLineOrMobile);
        let as_dialled = read(&plain, Some(home));
        let with_plus = read(&format!("+{plain}"), None).filter(|it| it.get_region_code() == Some(home));
        with_plus.filter(|it| is_mobile(it) && !as_dialled.as_ref().is_some_and(is_mobile)).or(as_dialled)
    }

    /// The error completes a sentence about the number.
    pub fn read_number(&self, typed: &str) -> Result<String, &'static str> {
        let number =
            self.parse(typed).ok_or("must be a phone number with its country code, such as +49 151 23456789")?;
        if !self.0.is_empty() && !number.get_region_code().is_some_and(|country| self.0.contains(&country)) {
            return Err("is in a country to which no texts are sent");
        }
        match number.get_type() {
            Type::PremiumRate | Type::SharedCost => Err("must not be a number that charges its callers"),
            _ => Ok(number.format_as(PhoneNumberFormat::E164).into_owned()),
        }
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
    fn a_mobile_number_may_begin_with_its_countrys_own_code() {
        assert_eq!(read("IN", "9147057549").unwrap(), "+919147057549");
        let mut tried = 0;
        for region in PHONE_NUMBER_UTIL.get_supported_regions() {
            let Ok(example) = PHONE_NUMBER_UTIL.get_example_number_for_type_and_region(region, Type::Mobile) else {
                continue;
            };
            let (code, digits) = (example.country_code.to_string(), example.get_national_significant_number());
            for national in [digits.clone(), format!("{code}{}", &digits[code.len()..])] {
                let whole = format!("+{code}{national}");
                let is_its_mobile = |it: PhoneNumber| {
                    (it.get_region_code(), it.get_type(), it.get_national_significant_number())
                        == (Some(region), Type::Mobile, national.clone())
                };
                if PhoneNumber::parse(&whole, None).is_ok_and(is_its_mobile) {
                    let countries = Countries(vec![region]);
                    assert_eq!(
                        [&national, &whole].map(|typed| countries.read_number(typed)),
                        [Ok(whole.clone()), Ok(whole.clone())]
                    );
                    tried += usize::from(national != digits);
                }
            }
        }
        assert!(tried > 20, "{tried}");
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
