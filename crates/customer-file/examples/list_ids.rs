//! Prints what an upload would find in a file: `cargo run -p customer-file --example list_ids FILE [column=NAME] …`

use std::env;
use std::error::Error;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ops::ControlFlow;
use std::process::ExitCode;

use customer_file::Options;

const USAGE: &str = "usage: list_ids FILE [charset=NAME] [column=NAME] [column_number=N] [header_row=N] [sheet=NAME]";

fn main() -> ExitCode {
    match list_ids() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

fn list_ids() -> Result<(), Box<dyn Error>> {
    let mut arguments = env::args().skip(1);
    let file = File::open(arguments.next().ok_or(USAGE)?)?;
    let mut options = Options::default();
    for argument in arguments {
        match argument.split_once('=') {
            Some(("charset", name)) => options.charset = Some(name.into()),
            Some(("column", name)) => options.column = Some(name.into()),
            Some(("column_number", number)) => options.column_number = Some(number.parse()?),
            Some(("header_row", number)) => options.header_row = Some(number.parse()?),
            Some(("sheet", name)) => options.sheet = Some(name.into()),
            _ => return Err(USAGE.into()),
        }
    }

    let mut output = BufWriter::new(io::stdout().lock());
    let mut written = Ok(());
    let reading = customer_file::read(file, &options, |row| {
        written = match row.fault {
            None => writeln!(output, "{}\t{}", row.number, row.id),
            Some(fault) => writeln!(output, "{}\t{}\t{fault:?}", row.number, row.id),
        };
        if written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    reading.warnings.iter().for_each(|warning| eprintln!("{}", warning.message));
    Ok(written.and_then(|()| output.flush())?)
}
