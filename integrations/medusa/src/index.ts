import { ContainerRegistrationKeys, Modules } from "@medusajs/framework/utils";
import { COUPONRY_MODULE } from "./modules/couponry/name";

export type { StoreCouponry } from "./carts/storefront-view";
export type { CouponryOptions } from "./options";

/** An entry for `modules` in `medusa-config.ts`, since Medusa does not let a plug-in replace a module by itself. */
export const couponryPromotionModule = {
  key: Modules.PROMOTION,
  resolve: "@couponry/medusa-plugin/.medusa/server/src/promotion",
  dependencies: [
    COUPONRY_MODULE,
    ContainerRegistrationKeys.QUERY,
    Modules.LOCKING,
    Modules.NOTIFICATION,
    Modules.PROMOTION,
  ],
};
