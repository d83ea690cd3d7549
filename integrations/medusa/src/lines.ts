import { isExternalId } from "@couponry/sdk";
import type { ComputeActions } from "@medusajs/framework/types";
import { ComputedActions, MathBN } from "@medusajs/framework/utils";
import { isLabelId } from "./labels";

/** A number, or one of Medusa's big numbers. */
export type Numeric = number | { valueOf(): number };

interface Adjustment {
  code?: string | null;
  promotion_id?: string | null;
  amount: Numeric;
  is_tax_inclusive?: boolean;
}

interface Taxed {
  id: string;
  is_tax_inclusive?: boolean;
  tax_lines?: { rate: Numeric }[];
  adjustments?: Adjustment[];
  total?: Numeric;
}

interface Item extends Taxed {
  unit_price: Numeric;
  quantity: Numeric;
  product_id?: string | null;
  variant_id?: string | null;
  variant_sku?: string | null;
  is_discountable?: boolean;
  is_giftcard?: boolean;
  detail?: {
    order_id?: string;
    return_requested_quantity?: Numeric;
    return_received_quantity?: Numeric;
    return_dismissed_quantity?: Numeric;
  };
}

/** What a cart, an order and the preview of an order change have in common. */
export interface Goods {
  currency_code: string;
  items?: Item[];
  shipping_methods?: (Taxed & { amount: Numeric })[];
}

export const GOODS_FIELDS = [
  "currency_code",
  ...["items", "shipping_methods"].flatMap((lines) => [`${lines}.*`, `${lines}.tax_lines.*`, `${lines}.adjustments.*`]),
];

export interface Discount {
  /** What Medusa calls the adjustment's code. For one of Couponry's, it is the text of a label. */
  label: string;
  amount: number;
}

/** An item or a shipping method. Its amounts are decimals, with tax or without as its price is. */
export interface Line {
  id: string;
  kind: "goods" | "shipping";
  sku: string | null;
  productId?: string | null;
  isDiscountable: boolean;
  includesTax: boolean;
  /** 1.2 for a tax of 20%. */
  taxFactor: number;
  /** What one unit costs after the discounts that are not Couponry's. */
  unitPrice: number;
  /** Medusa goes on counting returned units, and spreads a line's discounts over all of them. */
  quantity: number;
  /** Without the units that have come back. */
  notReturned: number;
  /** Also without those that are on their way back. */
  kept: number;
  /** Couponry's, on the whole `quantity`. */
  discounts: Discount[];
  otherDiscounts: Discount[];
  /** With tax and after all discounts, for the units that are `notReturned`. It is 0 unless Medusa was asked for it. */
  total: number;
}

/** With `medusaActions`, gives the lines as they will be once those have replaced every adjustment that has a code. */
export function linesOf({ items = [], shipping_methods = [] }: Goods, medusaActions?: ComputeActions[]): Line[] {
  const adjustmentsOf = ({ id, adjustments = [] }: Taxed): Adjustment[] =>
    medusaActions ? [...adjustments.filter(({ code }) => !code), ...addedTo(id, medusaActions)] : adjustments;
  const lines = [
    ...items.map((item) => lineOf("goods", item, adjustmentsOf(item))),
    ...shipping_methods.map((method) =>
      lineOf("shipping", { ...method, unit_price: method.amount, quantity: 1, detail: {} }, adjustmentsOf(method)),
    ),
  ];
  // Oldest first, because Medusa gives them in no fixed order.
  return lines.sort((one, other) => (one.id < other.id ? -1 : 1));
}

export function discountOn(line: Line): number {
  return sum(line.discounts, ({ amount }) => amount);
}

export function showsDiscounts(goods: Goods): boolean {
  return linesOf(goods).some((line) => discountOn(line) > 0);
}

export function sum<T>(items: T[], measure: (item: T) => number): number {
  return items.reduce((total, item) => total + measure(item), 0);
}

/**
 * The action that makes Medusa give this discount on so many of the line's units. Its amount is a decimal string, since a
 * quotient in floating point would leave a total such as 5.000000000000001.
 */
export function actionFor(line: Line, { label: code, amount }: Discount, units = line.quantity): ComputeActions {
  const onLine = MathBN.div(MathBN.mult(amount, line.quantity), units);
  if (line.kind === "goods") {
    const action = ComputedActions.ADD_ITEM_ADJUSTMENT;
    return { action, item_id: line.id, code, amount: onLine.toFixed(), is_tax_inclusive: line.includesTax };
  }
  // Medusa always adds tax to an adjustment of shipping.
  const net = MathBN.div(onLine, line.includesTax ? line.taxFactor : 1).toFixed();
  return { action: ComputedActions.ADD_SHIPPING_METHOD_ADJUSTMENT, shipping_method_id: line.id, code, amount: net };
}

function lineOf(kind: Line["kind"], item: Item, adjustments: Adjustment[]): Line {
  const includesTax = item.is_tax_inclusive ?? false;
  const taxFactor = MathBN.div(
    MathBN.sum(100, ...(item.tax_lines ?? []).map(({ rate }) => Number(rate))),
    100,
  ).toNumber();
  const discountsWhere = (isCouponrys: boolean): Discount[] =>
    adjustments
      .filter(({ promotion_id }) => isLabelId(promotion_id) === isCouponrys)
      .map(({ code, amount, is_tax_inclusive }) => ({
        label: code ?? "",
        amount: Number(amount) * taxFactor ** (Number(includesTax) - Number(is_tax_inclusive ?? false)),
      }));
  const otherDiscounts = discountsWhere(false);
  const quantity = Number(item.quantity);
  const {
    return_requested_quantity = 0,
    return_received_quantity = 0,
    return_dismissed_quantity = 0,
  } = item.detail ?? {};
  const notReturned = quantity - Number(return_received_quantity) - Number(return_dismissed_quantity);
  return {
    id: item.id,
    kind,
    sku: [item.variant_sku, item.variant_id].find((text) => text && isExternalId(text)) ?? null,
    productId: item.product_id,
    isDiscountable: item.is_discountable !== false && !item.is_giftcard,
    includesTax,
    taxFactor,
    unitPrice: Math.max(
      0,
      Number(item.unit_price) - (quantity > 0 ? sum(otherDiscounts, ({ amount }) => amount) / quantity : 0),
    ),
    quantity,
    notReturned,
    kept: notReturned - Number(return_requested_quantity),
    discounts: discountsWhere(true),
    otherDiscounts,
    total: Number(item.total ?? 0),
  };
}

function addedTo(lineId: string, actions: ComputeActions[]): Adjustment[] {
  return actions.filter(
    (action) =>
      (action.action === ComputedActions.ADD_ITEM_ADJUSTMENT && action.item_id === lineId) ||
      (action.action === ComputedActions.ADD_SHIPPING_METHOD_ADJUSTMENT && action.shipping_method_id === lineId),
  ) as Adjustment[];
}
