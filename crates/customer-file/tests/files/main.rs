//! Files made as people and spreadsheets make them, read through the public API.
#![cfg(test)]

mod csv;
mod duplicates;
mod headers;
mod ids;
mod limits;
mod reading;
mod real_data;
mod upload;
mod xlsx;
