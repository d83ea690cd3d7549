import type { CurrencyCode, RequestContext } from "@vendure/core";

/** Vendure has no public way to copy a context, with its transaction, into another currency. */
export function inCurrency(ctx: RequestContext, currency: CurrencyCode): RequestContext {
  return Object.assign(ctx.copy(), { _currencyCode: currency });
}
