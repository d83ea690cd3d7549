import { getConfig } from "@vendure/core";

// From ISO 4217. `Intl` gives the digits that are customary to show, which differ for some currencies.
const CURRENCIES_BY_DIGITS: [number, string][] = [
  [0, "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF"],
  [3, "BHD IQD JOD KWD LYD OMR TND"],
  [4, "CLF UYW"],
];

/**
 * How many of Vendure's units make one of Couponry's. Vendure keeps every currency to the same precision, so by default
 * it stores JPY 500 as 50000, which is 500 to Couponry.
 */
export function unitsPerMinorUnit(currency: string): number {
  const digits = CURRENCIES_BY_DIGITS.find(([, codes]) => codes.includes(currency))?.[0] ?? 2;
  return 10 ** ((getConfig().entityOptions.moneyStrategy?.precision ?? 2) - digits);
}
