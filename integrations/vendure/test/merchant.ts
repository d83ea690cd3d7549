import type { Shop } from "./shop";

const ERROR = "... on ErrorResult { errorCode message }";

interface Units {
  orderLineId: string;
  quantity: number;
}

export function refund(shop: Shop, paymentId: string, what: { lines?: Units[]; amount?: number; shipping?: number }) {
  return shop.admin(
    `mutation ($input: RefundOrderInput!) { refundOrder(input: $input) { ... on Refund { total } ${ERROR} } }`,
    { input: { paymentId, lines: [], shipping: 0, adjustment: 0, ...what } },
  );
}

export function cancel(shop: Shop, orderId: string, lines?: Units[]) {
  return shop.admin(
    `mutation ($input: CancelOrderInput!) { cancelOrder(input: $input) { ... on Order { totalWithTax } ${ERROR} } }`,
    {
      input: { orderId, lines, cancelShipping: !lines },
    },
  );
}

export function moveTo(shop: Shop, orderId: string, state: string) {
  return shop.admin(`mutation { transitionOrderToState(id: "${orderId}", state: "${state}") {
    ${ERROR}
  } }`);
}

interface Paid {
  id: string;
  payments: { id: string }[];
}

interface Modification {
  addItems?: { productVariantId: number; quantity: number }[];
  adjustOrderLines?: Units[];
  shippingMethodIds?: string[];
  updateShippingAddress?: { city: string };
  dryRun?: boolean;
}

/** Changes an order that is being modified, and pays back what it no longer costs. */
export function submit(shop: Shop, order: Paid, modification: Modification) {
  return shop.admin(
    `mutation ($input: ModifyOrderInput!) { modifyOrder(input: $input) {
      ... on Order { totalWithTax lines { id } modifications { isSettled } couponry { applied { amount } } } ${ERROR}
    } }`,
    { input: { orderId: order.id, dryRun: false, refund: { paymentId: order.payments[0].id }, ...modification } },
  );
}

/** Changes a paid order, and settles the difference either way. */
export async function modify(shop: Shop, order: Paid, modification: Modification) {
  await moveTo(shop, order.id, "Modifying");
  const modified = await submit(shop, order, modification);
  if (!modification.dryRun && modified.modifications.some(({ isSettled }: { isSettled: boolean }) => !isSettled)) {
    await moveTo(shop, order.id, "ArrangingAdditionalPayment");
    await shop.admin(`mutation { addManualPaymentToOrder(input: {
      orderId: "${order.id}", method: "card", transactionId: "more", metadata: {}
    }) { ${ERROR} } }`);
  }
  await moveTo(shop, order.id, "PaymentSettled");
  return modified;
}
