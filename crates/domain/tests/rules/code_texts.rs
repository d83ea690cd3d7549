//! Which typing finds which code.

use domain::offers::code_pattern::CodePattern;
use domain::offers::code_text::{Code, TypedCode};

fn code(text: &str) -> Option<Code> {
    text.to_owned().try_into().ok()
}

fn finds(typed: &str, stored: &str) -> bool {
    TypedCode::from(typed.to_owned()).keys().contains(&code(stored).unwrap().key())
}

#[test]
fn a_code_is_found_however_it_is_typed_or_pasted() {
    for (typed, stored) in [
        ("vip", "VIP"),
        ("new_10", "NEW_10"),
        ("20%off", "20%OFF"),
        ("çok10", "ÇOK10"),
        ("c\u{327}ok10", "ÇOK10"),
        ("kış10", "KIŞ10"),
        ("indirim", "İNDİRİM"),
        ("i\u{307}yi\u{307}", "İYİ"),
        ("straße", "STRAẞE"),
        ("οδός", "ΟΔΌΣ"),
        ("夏季５０", "夏季50"),
        ("दिवाली", "दिवाली"),
        ("\u{a0} maple-Ten\n", "MAPLE-TEN"),
        ("SPRING\u{2011}10", "SPRING-10"),
        ("SPRING\u{2013}10", "SPRING-10"),
        ("\u{feff}SPRING-\u{200b}10", "SPRING-10"),
        ("ｓｐｒｉｎｇ－１０", "SPRING-10"),
        ("3467-9acd efhj\u{2013}kmnp", "34679ACDEFHJKMNP"),
    ] {
        assert!(finds(typed, stored), "{typed}");
    }
    assert!(!finds("SPRING10", "SPRING-10") && !finds("cok10", "ÇOK10"));
    assert!(!finds(&format!("AB{}C", " ".repeat(500)), "AB"));
    assert_eq!(code("İndirim").unwrap().as_str(), "İNDIRIM");
}

#[test]
fn text_that_could_not_be_typed_back_is_no_code() {
    for text in ["a", "maple ten", "ma\0ple", "a/b", "🎉🎉", "\u{200b}a", &"a".repeat(65)] {
        assert_eq!(code(text), None, "{text}");
    }
}

#[test]
fn a_pattern_is_refused_where_a_guess_would_hit_once_in_a_million() {
    let allows = |length, codes| CodePattern { prefix: String::new(), length }.check_hard_to_guess(codes).is_ok();
    assert_eq!(
        [allows(4, 1), allows(5, 4), allows(5, 5), allows(8, 37_822), allows(8, 37_823)],
        [false, true, false, true, false]
    );
}
