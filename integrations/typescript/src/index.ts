export { asTags, isExternalId, MOST_TAGS } from "./carts";
export { type Confirmation, confirmHold, holdQuoted, type QuotedOrder, renewHold } from "./checkout";
export { Couponry, type CouponryOptions } from "./client";
export { type CodeLookup, lookUpCode, MOST_CODES } from "./codes";
export {
  ConnectionError,
  CouponryError,
  type ErrorCode,
  hasCode,
  isOutage,
  isRefusal,
  PriceChangedError,
  WaitTimeoutError,
} from "./errors";
export { type EventBatch, type FollowOptions, followEvents } from "./events";
export type { paths } from "./generated/api";
export { apportion, minorUnitDigits, ShopUnits, type ShopUnitsOptions } from "./money";
export {
  amendOrder,
  changeTo,
  type KeptLine,
  type OrderChange,
  type PaidOrder,
  readPaidOrder,
  refundOrder,
  shareRefund,
} from "./paid-orders";
export type { Schemas } from "./schemas";
export { distribute, importCodes, type WaitOptions } from "./uploads";
export { verifyWebhook, WebhookVerificationError } from "./webhooks";
