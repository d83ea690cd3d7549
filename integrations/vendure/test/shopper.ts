import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import type { SimpleGraphQLClient } from "@vendure/testing";
import gql from "graphql-tag";
import type { Shop } from "./shop";

export const SOCKS = 1;
export const SHOES = 2;
export const HAT = 3;

const ORDER = `id code state currencyCode total totalWithTax shippingWithTax
  lines { id } payments { id amount state } discounts { amount amountWithTax }
  couponry { priced codes applied { name code couponId amount } refused { name code reason missingSpend missingQuantity } }`;
const ORDER_OR_ERROR = `... on Order { ${ORDER} } ... on ErrorResult { errorCode }`;

export async function createAccount(shop: Shop): Promise<{ id: string; couponryId: string; email: string }> {
  const email = `${randomUUID()}@example.com`;
  const { id } = await shop.admin(`mutation { createCustomer(
    input: { emailAddress: "${email}", firstName: "Ann", lastName: "Lee" }, password: "a long password"
  ) { ... on Customer { id } ... on ErrorResult { errorCode message } } }`);
  return { id, couponryId: id.replace("T_", ""), email };
}

/** A guest who has typed a code and is about to pay for three pairs of socks. */
export async function withThreeSocks(shop: Shop, code: string): Promise<Shopper> {
  const shopper = new Shopper(shop);
  await shopper.add(SOCKS, 3);
  assert.equal((await shopper.type(code)).refusal, null);
  await shopper.giveDetails();
  return shopper;
}

/** A browser session in the storefront. */
export class Shopper {
  private readonly client: SimpleGraphQLClient;
  private hasDetails = false;
  /** What the storefront adds to the URL of each request. */
  parameters: { currencyCode?: string } = {};
  shippingMethodIds = ["1"];

  constructor(shop: Shop) {
    this.client = shop.client("shop-api");
  }

  order() {
    return this.call(`{ activeOrder { ${ORDER} } }`);
  }

  add(variant: number, quantity: number) {
    return this.call(
      `mutation { addItemToOrder(productVariantId: ${variant}, quantity: ${quantity}) { ${ORDER_OR_ERROR} } }`,
    );
  }

  type(code: string) {
    return this.call(`mutation ($code: String!) { applyCouponryCode(code: $code) { refusal order { ${ORDER} } } }`, {
      code,
    });
  }

  remove(code: string) {
    return this.call(`mutation { removeCouponryCode(code: "${code}") { refusal order { ${ORDER} } } }`);
  }

  async signIn(email: string): Promise<void> {
    const { id } = await this.call(
      `mutation { login(username: "${email}", password: "a long password") { ... on CurrentUser { id } } }`,
    );
    assert.ok(id);
    this.hasDetails = true;
  }

  setAddress() {
    return this.call(
      `mutation { setOrderShippingAddress(input: { streetLine1: "1 Quay", countryCode: "IE" }) { ${ORDER_OR_ERROR} } }`,
    );
  }

  /** Gives the order as the last page before payment shows it. */
  async giveDetails(email = `${randomUUID()}@example.com`) {
    if (!this.hasDetails) {
      await this.call(`mutation { setCustomerForOrder(
        input: { emailAddress: "${email}", firstName: "A", lastName: "Guest" }
      ) { __typename } }`);
    }
    this.hasDetails = true;
    return this.call(
      `mutation { setOrderShippingMethod(shippingMethodId: ${JSON.stringify(this.shippingMethodIds)}) { ${ORDER_OR_ERROR} } }`,
    );
  }

  goTo(state: string) {
    return this.call(`mutation { transitionOrderToState(state: "${state}") {
      ${ORDER_OR_ERROR} ... on OrderStateTransitionError { transitionError }
    } }`);
  }

  pay(outcome: "Settled" | "Authorized" | "Declined" = "Settled", method = "card") {
    return this.call(`mutation { addPaymentToOrder(input: { method: "${method}", metadata: { outcome: "${outcome}" } }) {
      ${ORDER_OR_ERROR} ... on IneligiblePaymentMethodError { eligibilityCheckerMessage }
    } }`);
  }

  /** Goes from the cart to a settled payment, which must be for the total that was shown. */
  async buy() {
    const shown = await this.giveDetails();
    assert.equal((await this.goTo("ArrangingPayment")).transitionError, undefined);
    const paid = await this.pay();
    assert.deepEqual([paid.state, paid.payments.at(-1).amount], ["PaymentSettled", shown.totalWithTax]);
    return paid;
  }

  async call(document: string, variables = {}) {
    const reply = await this.client.query(gql(document), variables, this.parameters);
    const result = reply[Object.keys(reply)[0]];
    // Vendure lists them in no order.
    result?.payments?.sort((one: { id: string }, other: { id: string }) =>
      one.id.localeCompare(other.id, "en", { numeric: true }),
    );
    return result;
  }
}
