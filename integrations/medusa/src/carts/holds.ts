import { isRefusal } from "@couponry/sdk";
import type { MedusaContainer } from "@medusajs/framework/types";
import { Modules } from "@medusajs/framework/utils";
import { updateCartPromotionsWorkflow } from "@medusajs/medusa/core-flows";
import { logFailure } from "../failures";
import { showsDiscounts } from "../lines";
import { refusal } from "../refusals";
import { couponryOf, type Scope } from "../scope";
import { findCart } from "./cart";
import { isLive, placeHold } from "./pricing";
import { shownPricing } from "./shown-price";

const CART_LOCK_WAIT_SECONDS = 10;

/** Holds the discounts that the cart shows, or throws the reason why the shopper must not be charged. */
export async function holdBeforeCharge(container: MedusaContainer, cartId: string): Promise<void> {
  // Medusa's own updates of the cart take the same lock.
  const isHeld = await container
    .resolve(Modules.LOCKING)
    .execute(cartId, () => holdShown(container, cartId), { timeout: CART_LOCK_WAIT_SECONDS });
  if (isHeld) return;
  await updateCartPromotionsWorkflow(container).run({
    input: { cart_id: cartId, force_refresh_payment_collection: true },
  });
  throw refusal("discounts_changed");
}

/**
 * Most providers take the money before the storefront completes the cart, and Medusa hears of that only afterwards, so
 * such a cart is never refused. One that is free, or is paid for later, still can be.
 */
export async function holdBeforeCompletion(container: MedusaContainer, cartId: string): Promise<void> {
  const { carts, providersThatChargeLater } = couponryOf(container);
  const cart = await findCart(container, cartId);
  if (!cart) return;
  // Only the order of a cart that has a record is reported, and an old cart's record may have been deleted.
  if (!cart.completed_at) await carts.write(cartId, {});
  const sessions = cart.payment_collection?.payment_sessions ?? [];
  if (sessions.every(({ provider_id }) => providersThatChargeLater.includes(provider_id))) {
    await holdBeforeCharge(container, cartId);
  }
}

async function holdShown(scope: Scope, cartId: string): Promise<boolean> {
  const cart = await findCart(scope, cartId);
  if (!cart || cart.completed_at || !showsDiscounts(cart)) return true;
  const { carts } = couponryOf(scope);
  try {
    const pricing = await shownPricing(scope, cart);
    if (!pricing) return false;
    if (!isLive(pricing.hold))
      await carts.write(cartId, { pricing: { ...pricing, hold: await placeHold(scope, pricing) } });
    return true;
  } catch (error) {
    if (isRefusal(error)) return false;
    logFailure(scope, `Couponry did not hold the discounts of the cart ${cartId}`, error);
    throw refusal("unavailable");
  }
}
