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
  return shop.admin(`mutation ($input: CancelOrderInput!) { cancelOrder(input: $input) { ${ERROR} } }`, {
    input: { orderId, lines, cancelShipping: !lines },
  });
}

/** Leaves `quantity` units on a line of a paid order, and pays the difference back. */
export async function reduce(shop: Shop, orderId: string, paymentId: string, line: Units) {
  const moveTo = (state: string) =>
    shop.admin(`mutation { transitionOrderToState(id: "${orderId}", state: "${state}") { ${ERROR} } }`);
  await moveTo("Modifying");
  const modified = await shop.admin(
    `mutation ($input: ModifyOrderInput!) { modifyOrder(input: $input) { ... on Order { totalWithTax } ${ERROR} } }`,
    { input: { orderId, dryRun: false, adjustOrderLines: [line], refund: { paymentId } } },
  );
  await moveTo("PaymentSettled");
  return modified;
}
