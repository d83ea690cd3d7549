import { Couponry } from "@couponry/sdk";
import { Inject, Injectable } from "@nestjs/common";
import { type CouponryPluginOptions, OPTIONS } from "./options";

/** Couponry's engine, with the patience that suits each caller. */
@Injectable()
export class Engine {
  /** A shopper is waiting, inside a database transaction, so it tries once. */
  readonly forShopper: Couponry;
  /** The job queue does the retrying. */
  readonly forJob: Couponry;

  constructor(@Inject(OPTIONS) { engineUrl, key, timeoutMs = 2000 }: CouponryPluginOptions) {
    this.forShopper = new Couponry({ engineUrl, key, timeoutMs, attempts: 1 });
    this.forJob = new Couponry({ engineUrl, key, attempts: 1 });
  }
}
