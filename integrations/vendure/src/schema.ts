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

  "A product has all of the first tags, any of the second, and none of the third. An empty list asks nothing."
  type CouponryTagMatch {
    all: [String!]!
    any: [String!]!
    none: [String!]!
  }

  "So many units, each of which meets the tags and has one of the SKUs, if any are listed."
  type CouponryMissing {
    quantity: Int!
    skus: [String!]!
    tags: CouponryTagMatch!
    "The variants on sale that have those SKUs."
    variants: [ProductVariant!]!
  }

  type CouponryRefused {
    name: String
    code: String
    couponId: String
    "One of Couponry's reasons, such as below_min_spend. Later versions may add more."
    reason: String!
    missingSpend: Money
    missingQuantity: Int
    "What the cart lacks for a bundle or a gift."
    missing: [CouponryMissing!]!
  }

  type CouponryDiscounts {
    "False if Couponry did not price the order, which then has none of its discounts."
    priced: Boolean!
    codes: [String!]!
    applied: [CouponryApplied!]!
    refused: [CouponryRefused!]!
    "Those of the refused offers whose missing goods would be free."
    giftsDue: [CouponryRefused!]!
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

  type CouponryListedDiscount {
    name: String!
    "With or without tax, as the list price is."
    amount: Money!
  }

  "An offer that covers the product, but depends on the rest of the cart or on the customer."
  type CouponryBadge {
    name: String!
    summary: String!
  }

  "What one unit costs after the automatic offers that need nothing else in the cart."
  type CouponryPrice {
    price: Money!
    priceWithTax: Money!
    applied: [CouponryListedDiscount!]!
    offers: [CouponryBadge!]!
    "When an offer next starts or ends. A merchant can change the price sooner."
    validUntil: DateTime
  }

  extend type ProductVariant {
    "Null if Couponry did not price it."
    couponry: CouponryPrice
  }

  extend type SearchResult {
    "That of the variant in productVariantId. Null if Couponry did not price it."
    couponry: CouponryPrice
  }

  extend type Mutation {
    applyCouponryCode(code: String!): CouponryCodeResult!
    "Takes a code as Order.couponry.codes spells it."
    removeCouponryCode(code: String!): CouponryCodeResult!
  }
`);
