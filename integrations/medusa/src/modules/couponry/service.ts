import { Couponry, ShopUnits } from "@couponry/sdk";
import type { Knex } from "@medusajs/framework/mikro-orm/postgresql";
import { ContainerRegistrationKeys } from "@medusajs/framework/utils";
import type { CouponryOptions } from "../../options";
import { CartRecords } from "./cart-records";
import { OrderRecords } from "./order-records";

const REPORT_TIMEOUT_MS = 10_000;

/** The plug-in's settings, its clients of Couponry, and its tables. */
export class CouponryService {
  readonly shopId: string;
  readonly holdSeconds: number;
  readonly providersThatChargeLater: string[];
  /** A shopper is waiting, and the cart is locked, so it tries once. */
  readonly forCarts: Couponry;
  /** The scheduled job does the retrying. */
  readonly forOrders: Couponry;
  readonly carts: CartRecords;
  readonly orders: OrderRecords;
  private readonly steps: Map<string, number>;

  constructor(dependencies: { [ContainerRegistrationKeys.PG_CONNECTION]: Knex }, options: CouponryOptions) {
    const { engineUrl, key, timeoutMs = 2000, discountSteps = {} } = options;
    this.shopId = options.shopId;
    this.holdSeconds = options.holdSeconds ?? 1800;
    this.providersThatChargeLater = options.providersThatChargeLater ?? ["pp_system_default"];
    this.forCarts = new Couponry({ engineUrl, key, timeoutMs, attempts: 1 });
    this.forOrders = new Couponry({ engineUrl, key, timeoutMs: REPORT_TIMEOUT_MS, attempts: 1 });
    this.carts = new CartRecords(dependencies[ContainerRegistrationKeys.PG_CONNECTION]);
    this.orders = new OrderRecords(dependencies[ContainerRegistrationKeys.PG_CONNECTION]);
    this.steps = new Map(Object.entries(discountSteps).map(([currency, step]) => [currency.toUpperCase(), step]));
  }

  unitsOf(currency: string): ShopUnits {
    return new ShopUnits(currency, { step: this.steps.get(currency.toUpperCase()) });
  }
}
