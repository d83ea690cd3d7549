use customer_file::Fault::InvalidId;

use crate::upload::{bad, good, upload};

#[test]
fn every_usual_form_gives_the_ids_of_the_clean_file() {
    for form in [
        "customer_id\nc1\n007\n",
        "customer_id\nc1\n007",
        "\u{FEFF}customer_id\r\nc1\r\n007\r\n",
        "customer_id\rc1\r007\r",
        "name;customer_id\nLovelace, Ada;c1\nBo;007\n",
        "name\tcustomer_id\nAda; Countess, of\tc1\n\t007\n",
        "name|customer_id\nAda|c1\nBo|007\n",
        "\"name\",\"customer_id\"\n\"Ada \"\"A\"\",\nL\",\"c1\"\n\"\",\"007\"",
        "\"first\nname\";customer_id\nAda;c1\nBo;007\n",
        "name, \"customer_id\"\nAda, \"c1\"\nBo, \"007\"\n",
        "size,customer_id\n5\" disk,c1\n\"Big\" box,007\n",
        "Spring mailing, 2031\n\nname;customer_id\nAda;c1\nBo;007\n",
        "sep=;\ncustomer_id;name\nc1;Ada\n007;Bo\n",
        "\n,\ncustomer_id,name\n,\nc1,Ada\n \n007\n,\n\n",
        " customer_id \n\u{A0}c1\u{200B} \n\t007\u{3000}\n",
        "c1\n007\n",
        "\tc1\n007\t\n",
        ";c1;\n;007;\n",
        "c1\n;;\n007\n",
    ] {
        assert_eq!(upload(form).ids(), ["c1", "007"], "{form:?}");
    }
}

#[test]
fn rows_are_numbered_as_a_spreadsheet_shows_them() {
    for line_break in ["\n", "\r\n", "\r"] {
        let file = "\nTitle\ncustomer_id,note\nc1,\"two\nlines\"\n\n\n,\nc2,\n".replace('\n', line_break);
        assert_eq!(upload(file).rows(), [good(4, "c1"), good(8, "c2")], "{line_break:?}");
    }
}

#[test]
fn a_delimiter_hint_is_not_a_row() {
    assert_eq!(upload("sep=,\r\nc1\r\n").rows(), [good(1, "c1")]);
}

#[test]
fn a_byte_order_mark_outranks_the_charset() {
    let text = "\u{FEFF}用户ID\t名\r\n张三\tx\r\n";
    let little: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let big: Vec<_> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
    for bytes in [&little, &big, text.as_bytes()] {
        assert_eq!(upload(bytes).ids(), ["张三"]);
        assert_eq!(upload(bytes).charset("windows-1252").ids(), ["张三"]);
    }
}

#[test]
fn a_header_that_cannot_be_read_asks_for_the_charset() {
    let gbk = encoding_rs::GBK.encode("用户ID\n1001\n").0;
    upload(&gbk).assert_unreadable("charset");
    assert_eq!(upload(&gbk).charset("GB2312").ids(), ["1001"]);

    let unmarked: Vec<_> = "customer_id\n1001\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    upload(&unmarked).assert_unreadable("charset");
    assert_eq!(upload(&unmarked).charset("utf-16le").ids(), ["1001"]);

    upload("c1\n").charset("klingon").assert_unreadable("\"klingon\" is unknown");
}

#[test]
fn bad_bytes_matter_only_in_the_id() {
    let rows = upload(b"pr\xE9nom,customer_id\nRen\xE9,c1\n\0\xFF,c2\nZoe,Zo\xEB\n").rows();
    assert_eq!(rows, [good(2, "c1"), good(3, "c2"), bad(4, "Zo\u{FFFD}", InvalidId)]);
}

#[test]
fn a_stray_quote_does_not_swallow_rows() {
    for file in [
        "customer_id\n\"c1\nc2\nc3\n",
        "customer_id,name\nc1,\"Ada\nc2,Bo\nc3,\"Cy\"\nc4,Di\n",
        "customer_id,name\nc1,\"Ad",
        "c0\n\"c1\nc2\n",
    ] {
        upload(file).assert_unreadable("row 2 opens a quote");
    }
}

#[test]
fn a_row_whose_cells_have_shifted_grants_nothing() {
    let rows = upload("name,customer_id\nLovelace, Ada,c1\nBo,c2,\n").rows();
    assert_eq!(rows, [bad(2, "Ada", InvalidId), good(3, "c2")]);
    assert_eq!(upload("customer_id\n17,850\n").rows(), [bad(2, "17", InvalidId)]);
    assert_eq!(upload("customer_id,name\nc1,Lovelace, Ada\n").ids(), ["c1"]);
}

#[test]
fn an_empty_file_says_so() {
    for file in ["", "\u{FEFF}", "\r\n \n,,\n", ";;\n", "customer_id\n\n"] {
        upload(file).assert_unreadable("empty");
    }
}

#[test]
fn other_formats_are_named() {
    upload("%PDF-1.7\n").assert_unreadable("PDF");
    upload([0x1F, 0x8B, 8, 0]).assert_unreadable("gzip");
    let excel_2003 =
        "<?xml version=\"1.0\"?>\n<Workbook xmlns=\"urn:schemas-microsoft-com:office:spreadsheet\">\n<Row/>\n";
    upload(excel_2003).assert_unreadable("Excel 2003 XML");
    let in_utf16: Vec<_> = format!("\u{FEFF}{excel_2003}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    upload(in_utf16).assert_unreadable("Excel 2003 XML");
    for (file, name) in [
        ("<ids>\n<id>1</id>\n</ids>\n", "XML document"),
        ("\r\n<HTML>\n<td>1</td>\n", "web page"),
        ("{\\rtf1\\ansi\n101\\\n", "rich text"),
        ("[\n101\n]\n", "JSON"),
        ("{\"id\":1}\n{\"id\":2}\n", "JSON"),
    ] {
        upload(file).assert_unreadable(name);
    }
    assert_eq!(upload("{5f7c-01}\n{9a1b-02}\n").ids().len(), 2);
}

#[test]
fn no_mix_of_special_characters_yields_a_malformed_row() {
    let pieces = ["\"", ",", ";", "\n", "\r", "\0", "é1", "\u{FEFF}"];
    for mix in 0..pieces.len().pow(4) {
        let body: String = (0..4).map(|position| pieces[mix / pieces.len().pow(position) % pieces.len()]).collect();
        for row in upload(&body).outcome().unwrap_or_default() {
            assert!(!row.id.contains(char::is_control) && (row.fault.is_some() || !row.id.is_empty()), "{body:?}");
        }
    }
}
