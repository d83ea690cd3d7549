import gql from "graphql-tag";

const orderField = `
  "A coupon, a code or an automatic offer that reduces the order."
  type CouponryApplied {
    name: String
    code: String
    "Set for a coupon from the customer's wallet."
    couponId: String
    "With or without tax, as the list prices of its lines are."
    amount: Money!
    "How much more must be spent to reach the next tier."
    nextTierShortfall: Money
  }

  type CouponryRefused {
    name: String
    code: String
    couponId: String
    "One of Couponry's reasons, such as below_min_spend. Later versions may add more."
    reason: String!
    missingSpend: Money
    missingQuantity: Int
  }

  type CouponryDiscounts {
    "False if Couponry did not price the order, which then has none of its discounts."
    priced: Boolean!
    codes: [String!]!
    applied: [CouponryApplied!]!
    refused: [CouponryRefused!]!
  }

  extend type Order {
    couponry: CouponryDiscounts!
  }
`;

export const adminSchema = gql(orderField);

export const shopSchema = gql(`
  ${orderField}

  type CouponryCodeResult {
    order: Order!
    "Null on success. Otherwise one of Couponry's reasons, or unavailable, order_not_open or too_many_codes."
    refusal: String
  }

  extend type Mutation {
    applyCouponryCode(code: String!): CouponryCodeResult!
    "Takes a code as Order.couponry.codes spells it."
    removeCouponryCode(code: String!): CouponryCodeResult!
  }
`);
