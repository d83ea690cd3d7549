import { isOutage } from "@couponry/sdk";
import type { MedusaContainer } from "@medusajs/framework/types";
import { Modules, OrderStatus } from "@medusajs/framework/utils";
import { logFailure } from "../failures";
import { linesOf } from "../lines";
import { couponryOf, type Scope } from "../scope";
import { amendedCart, needsAmendment, sendAmendment } from "./amendments";
import { catchUp } from "./catch-up";
import { LOCK_WAIT_SECONDS, tellStaff, withOrder } from "./order";
import { repriceOrder } from "./order-changes";

/** Tells Couponry what it lacks of an order that is due. After a failure, the order stays due. */
export async function reportOrder(container: MedusaContainer, orderId: string): Promise<"done" | "failed" | "outage"> {
  try {
    // Pricing the order again takes the lock of `withOrder`, so a second lock keeps two reports from both doing it.
    await container
      .resolve(Modules.LOCKING)
      .execute(`couponry-report:${orderId}`, () => reportAndReprice(container, orderId), {
        timeout: LOCK_WAIT_SECONDS,
      });
    return "done";
  } catch (error) {
    logFailure(container, `Couponry will be told of the order ${orderId} later`, error);
    await couponryOf(container).orders.postpone(orderId);
    return isOutage(error) ? "outage" : "failed";
  }
}

async function reportAndReprice(container: MedusaContainer, orderId: string): Promise<void> {
  if ((await report(container, orderId)) !== "needs_pricing") return;
  const refusal = await repriceOrder(container, orderId);
  if (refusal) {
    await withOrder(container, orderId, async (record, order) => {
      await couponryOf(container).orders.update(record, { amended_version: order.version });
      await tellStaff(container, order, "a change to the order", refusal);
    });
  }
  await report(container, orderId);
}

function report(scope: Scope, orderId: string): Promise<"needs_pricing" | undefined> {
  return withOrder(scope, orderId, async (record, order) => {
    const paid = await catchUp(scope, record, order);
    if (paid && order.status !== OrderStatus.CANCELED && needsAmendment(record, order, paid)) {
      // Medusa's discounts must change with Couponry's, unless there are none.
      if (record.hold?.discount) return "needs_pricing";
      const cart = await amendedCart(scope, record, linesOf(order), paid);
      await sendAmendment(scope, record, order, paid, { cart, version: order.version });
    }
    await couponryOf(scope).orders.markReported(record);
    return undefined;
  });
}
