import { minorUnitDigits, type Schemas, ShopUnits } from "@couponry/sdk";
import type { Pricing } from "../modules/couponry/cart-records";
import { messageFor } from "../refusals";

interface Offer {
  name: string | null;
  /** Null for an automatic offer or a coupon from the wallet. */
  code: string | null;
}

interface RefusedOffer extends Offer {
  reason: string;
  /** The reason as an English sentence. */
  message: string;
  /** How much more must be spent or, with `below_min_quantity`, how many more units are needed. */
  shortfall: number | null;
  /** What the cart lacks for a gift or a bundle. */
  missing: Schemas["SetPart"][];
}

/** A cart's offers as of its last update. Amounts are decimals, as in the rest of Medusa's API. */
export interface StoreCouponry {
  applied: (Offer & { amount: number })[];
  refused: RefusedOffer[];
}

export function storefrontView(pricing: Pricing | null): StoreCouponry {
  if (!pricing) return { applied: [], refused: [] };
  const { currency } = pricing.request.cart;
  const units = new ShopUnits(currency);
  return {
    applied: pricing.quote.applied.map(({ name = null, code = null, amount }) => ({
      name,
      code,
      amount: units.fromMinor(amount),
    })),
    refused: pricing.quote.unusable.map((unusable) => describeUnusable(unusable, currency)),
  };
}

export function describeUnusable(unusable: Schemas["Unusable"], currency: string): RefusedOffer {
  const { name = null, code = null, reason, shortfall = null, missing = [] } = unusable;
  const offer = { name, code, reason, message: messageFor(reason), shortfall, missing };
  if (reason !== "below_min_spend" || shortfall === null) return offer;
  const amount = new ShopUnits(currency).fromMinor(shortfall);
  const message = `Spend ${amount.toFixed(minorUnitDigits(currency))} ${currency} more to get this discount.`;
  return { ...offer, shortfall: amount, message };
}
