//! A price list as it is typed or pasted: a SKU and its price on each line.

use std::collections::BTreeMap;

use domain::input::ExternalId;
use domain::money::{Amount, symbol_of};
use domain::offers::skus::{MAX_SKUS, Prices};

use crate::console::form::text;
use crate::console::numbers::{count, plain_money, read_money};

/// Takes prices one by one, and says what is wrong with the first that it cannot take.
pub struct PriceReader<'c> {
    currency: &'c str,
    signs: Vec<String>,
    prices: BTreeMap<ExternalId, Amount>,
}

impl<'c> PriceReader<'c> {
    pub fn new(currency: &'c str) -> Self {
        let signs = [currency.to_owned(), currency.to_lowercase()].into_iter().chain(symbol_of(currency)).collect();
        Self { currency, signs, prices: BTreeMap::new() }
    }

    pub fn add(&mut self, sku: &str, price: &str) -> Result<(), String> {
        let id: ExternalId = text(sku).map_err(|reason| format!("Its SKU {reason}."))?;
        if price.is_empty() {
            return Err(format!("“{id}” has no price."));
        }
        // The sign of another currency stays, and so is refused.
        let unsigned = self.signs.iter().find_map(|sign| price.strip_prefix(sign).or(price.strip_suffix(sign)));
        let price = read_money(unsigned.unwrap_or(price).trim(), self.currency)
            .map_err(|reason| format!("{reason} The prices are in {}.", self.currency))?;
        match self.prices.insert(id, price) {
            Some(earlier) if earlier != price => {
                Err(format!("“{sku}” has the price {} further up.", plain_money(earlier.get(), self.currency)))
            }
            _ if self.prices.len() > MAX_SKUS => Err(format!("A list can have {} prices at most.", count(MAX_SKUS))),
            _ => Ok(()),
        }
    }

    pub fn finish(self) -> Prices {
        Prices(self.prices)
    }
}

/// A tab or a semicolon ends the SKU, so that it may have spaces. With neither, the first space does.
pub fn read(value: &str, currency: &str) -> Result<Prices, String> {
    let mut reader = PriceReader::new(currency);
    for (line, number) in value.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()) {
        let (sku, price) =
            line.split_once('\t').or(line.rsplit_once(';')).or(line.trim().split_once(' ')).unwrap_or((line, ""));
        reader.add(sku.trim(), price.trim()).map_err(|reason| format!("Line {number}: {reason}"))?;
    }
    Ok(reader.finish())
}

pub fn line(sku: &str, price: Amount, currency: &str) -> String {
    format!("{sku}\t{}\n", plain_money(price.get(), currency))
}
