import { lookUpCode, MOST_CODES } from "@couponry/sdk";
import { MedusaError, Modules, PromotionStatus } from "@medusajs/framework/utils";
import { logFailure } from "../failures";
import { codesOf, type Label, labelFor } from "../labels";
import { linesOf } from "../lines";
import type { CartRequest } from "../modules/couponry/cart-records";
import { refusal } from "../refusals";
import { couponryOf, type Scope } from "../scope";
import { describeCart, findCart, labelsOn } from "./cart";
import { quoteCart } from "./pricing";
import { describeUnusable } from "./storefront-view";

/**
 * Turns what a shopper typed into promotion codes that Medusa accepts, or throws the reason why one cannot be used.
 * Without a `cartId`, the cart is still to be created, so a code need only exist.
 */
export async function promotionCodesFor(
  scope: Scope,
  typed: string[],
  { cartId, replacesOthers }: { cartId?: string; replacesOthers: boolean },
): Promise<string[]> {
  const cart = cartId ? await findCart(scope, cartId) : undefined;
  if (cartId && (!cart || cart.completed_at)) return typed;
  const lines = cart ? linesOf(cart) : [];
  const onCart = await labelsOn(scope, lines);
  const active = await scope
    .resolve(Modules.PROMOTION)
    .listPromotions({ code: typed, status: [PromotionStatus.ACTIVE] }, { select: ["code"] });
  const known = [...active.map(({ code }) => code), ...onCart.map(({ text }) => text)];
  const added = [...new Set(typed)].filter((text) => !known.includes(text));
  if (added.length === 0) return typed;

  const kept = codesOf(onCart.filter(({ text }) => !replacesOthers || typed.includes(text)));
  if (kept.length + added.length > MOST_CODES) throw refusal("too_many_codes");
  const request = cart && (await describeCart(scope, cart, lines, kept, await couponryOf(scope).carts.find(cart.id)));
  const labels: Label[] = [];
  for (const code of await usableCodes(scope, added, request)) labels.push(await labelFor(scope, { code }));
  return [...typed.filter((text) => known.includes(text)), ...labels.map(({ text }) => text)];
}

async function usableCodes(scope: Scope, typed: string[], request: CartRequest | undefined): Promise<string[]> {
  const couponry = couponryOf(scope);
  // Couponry finds only the codes of the shops whose goods are in the cart, so an empty cart is given a line.
  const anyCart = { currency: "EUR", lines: [{ id: "any", shop_id: couponry.shopId, unit_price: 0, quantity: 1 }] };
  const cart = request?.cart.lines.length ? request.cart : anyCart;
  try {
    const codes: string[] = [];
    for (const text of typed) {
      const found = await lookUpCode(couponry.forCarts, { ...request, cart }, text);
      if ("refusal" in found) throw refusal(found.refusal);
      codes.push(found.code);
    }
    if (!request) return codes;
    if (cart === anyCart) throw refusal("no_eligible_lines");
    const { quote } = await quoteCart(scope, { ...request, codes: [...new Set([...request.codes, ...codes])] });
    const unusable = quote.unusable.find(({ code }) => code && codes.includes(code));
    if (unusable) throw refusal(unusable.reason, describeUnusable(unusable, request.cart.currency).message);
    return codes;
  } catch (error) {
    if (MedusaError.isMedusaError(error)) throw error;
    logFailure(scope, "Couponry did not look a code up", error);
    throw refusal("unavailable");
  }
}
