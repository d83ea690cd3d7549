import { type Schemas, ShopUnits } from "@couponry/sdk";
import { getConfig } from "@vendure/core";

/** Vendure keeps every currency to the same precision, so by default it stores JPY 500 as 50000. */
export function unitsOf({ currency, discount_step }: Pick<Schemas["Cart"], "currency" | "discount_step">): ShopUnits {
  const precision = getConfig().entityOptions.moneyStrategy?.precision ?? 2;
  return new ShopUnits(currency, { precision, step: discount_step ?? 1 });
}
