export { holdQuoted, type QuotedOrder } from "./checkout";
export { Couponry, type CouponryOptions } from "./client";
export { ConnectionError, CouponryError, type ErrorCode, hasCode, PriceChangedError, WaitTimeoutError } from "./errors";
export { type EventBatch, type FollowOptions, followEvents } from "./events";
export type { paths } from "./generated/api";
export type { Schemas } from "./schemas";
export { distribute, importCodes, type WaitOptions } from "./uploads";
export { verifyWebhook, WebhookVerificationError } from "./webhooks";
