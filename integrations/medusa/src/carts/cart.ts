import { asTags } from "@couponry/sdk";
import { cartLinesOf } from "../cart-lines";
import { findLabels, type Label } from "../labels";
import { GOODS_FIELDS, type Goods, type Line } from "../lines";
import type { CartRecord, CartRequest } from "../modules/couponry/cart-records";
import { couponryOf, type Scope, select } from "../scope";
import { accountOf } from "./sign-in";

export interface Cart extends Goods {
  id: string;
  email?: string | null;
  completed_at?: Date | null;
  sales_channel_id?: string | null;
  region?: { name: string } | null;
  shipping_address?: { country_code?: string | null } | null;
  customer?: { id: string; groups?: { name: string }[] } | null;
  payment_collection?: { payment_sessions?: { provider_id: string }[] } | null;
}

const CART_FIELDS = [
  ...GOODS_FIELDS,
  "id",
  "email",
  "completed_at",
  "sales_channel_id",
  "region.name",
  "shipping_address.country_code",
  "customer.id",
  "customer.groups.name",
  "payment_collection.payment_sessions.provider_id",
];

export async function findCart(scope: Scope, id: string): Promise<Cart | undefined> {
  return (await select<Cart>(scope, "cart", CART_FIELDS, { id }))[0];
}

export function labelsOn(scope: Scope, lines: Line[]): Promise<Label[]> {
  return findLabels(scope, { code: lines.flatMap(({ discounts }) => discounts.map(({ label }) => label)) });
}

/** The request for a quote of the cart. Its order id is the cart's, since the hold comes before Medusa's order. */
export async function describeCart(
  scope: Scope,
  cart: Cart,
  lines: Line[],
  codes: string[],
  record: CartRecord,
): Promise<CartRequest> {
  const units = couponryOf(scope).unitsOf(cart.currency_code);
  const isSignedIn = accountOf(cart, record) !== null;
  const tags = [
    ["channel", cart.sales_channel_id],
    ["region", cart.region?.name],
    ["country", cart.shipping_address?.country_code],
    ...((isSignedIn && cart.customer?.groups) || []).map(({ name }) => ["group", name]),
  ];
  return {
    order_id: cart.id,
    customer_id: cart.customer?.id ?? `guest:${cart.id}`,
    // Medusa makes a second customer when a guest registers, and another for each way of writing an address.
    identities: cart.email ? [cart.email.toLowerCase()] : [],
    automatic: true,
    codes,
    ...(isSignedIn ? {} : { coupon_ids: [] }),
    cart: {
      currency: cart.currency_code.toUpperCase(),
      discount_step: units.discountStep,
      tags: asTags(tags.filter(([, value]) => value).map((tag) => tag.join(":"))),
      lines: await cartLinesOf(scope, lines, units),
    },
  };
}

/** Whether the same goods are bought with the same codes, whoever buys them and however they are tagged now. */
export function isSamePurchase(one: CartRequest, other: CartRequest): boolean {
  const purchase = ({ codes, cart }: CartRequest) =>
    JSON.stringify([codes, cart.currency, cart.lines.map((line) => [line.id, line.unit_price, line.quantity])]);
  return purchase(one) === purchase(other);
}
