import type { Couponry } from "./client";
import { hasCode } from "./errors";
import type { Schemas } from "./schemas";

/** The most codes that a quote or a hold may have. */
export const MOST_CODES = 20;

export type CodeLookup = { code: string } | { refusal: "code_not_found" | "too_many_guesses" };

/**
 * Gives a typed code as Couponry spells it, whether or not the cart meets its terms. Typing is forgiving, so only
 * Couponry knows which code was meant. Keep only codes that were found, since each quote of another counts as a guess.
 */
export async function lookUpCode(
  couponry: Couponry,
  { order_id, customer_id, identities, cart }: Schemas["QuoteRequest"],
  typed: string,
): Promise<CodeLookup> {
  try {
    const body = { order_id, customer_id, identities, cart, codes: [typed], coupon_ids: [] };
    const { applied, unusable } = await couponry.post("/v1/quotes", { body });
    const [entry] = [...applied, ...unusable];
    return entry?.template_id && entry.code ? { code: entry.code } : { refusal: "code_not_found" };
  } catch (error) {
    if (hasCode(error, "too_many_guesses")) return { refusal: error.code };
    throw error;
  }
}
