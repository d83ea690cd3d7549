export { CouponryOrder } from "./couponry-order.entity";
export { CHECKOUT_REFUSALS } from "./hold.service";
export type { CouponryPluginOptions } from "./options";
export { CouponryPlugin } from "./plugin";
