import type { MedusaContainer, OrderChangeDTO, OrderDTO, PromotionDTO } from "@medusajs/framework/types";
import { ContainerRegistrationKeys, Modules, OrderChangeType } from "@medusajs/framework/utils";
import { computeAdjustmentsForPreviewWorkflow } from "@medusajs/medusa/core-flows";
import { couponryOf, type Scope, select } from "../scope";
import { CHANGE_REFUSED } from "./change-pricing";
import { findOpenChange, findOrder, hasOffers } from "./order";

/** Medusa prices a change only if staff switch that on, and would otherwise charge for swapping a size. */
export async function carryDiscountsOver(container: MedusaContainer, orderId: string): Promise<void> {
  const change = await findOpenChange(container, { order_id: orderId });
  if (!change || !(await isPricedByCouponry(container, orderId))) return;
  await unlinkDeletedPromotions(container, orderId);
  await container.resolve(Modules.ORDER).updateOrderChanges({ id: change.id, carry_over_promotions: true });
}

/** Medusa leaves a preview's adjustments as they are after some steps, such as taking an item out of an exchange. */
export async function priceOpenChange(container: MedusaContainer, filters: Record<string, string>): Promise<void> {
  const change = await findOpenChange(container, filters);
  if (!change?.carry_over_promotions || !(await isPricedByCouponry(container, change.order_id))) return;
  const fields = ["id", "currency_code", "promotions.code"];
  const [order] = await select<OrderDTO & { promotions: PromotionDTO[] }>(container, "order", fields, {
    id: change.order_id,
  });
  await computeAdjustmentsForPreviewWorkflow(container).run({
    // A promotion that has been deleted is null.
    input: { order: { ...order, promotions: order.promotions.filter(Boolean) }, orderChange: change as OrderChangeDTO },
  });
}

/**
 * Gives the order Couponry's price for what it now has, through an edit that changes only its discounts. If that can
 * never be done, it gives the reason.
 */
export async function repriceOrder(container: MedusaContainer, orderId: string): Promise<string | undefined> {
  const medusaOrders = container.resolve(Modules.ORDER);
  const change = await medusaOrders.createOrderChange({
    order_id: orderId,
    change_type: OrderChangeType.EDIT,
    carry_over_promotions: true,
    description: "Couponry priced the order again",
  });
  let isConfirmed = false;
  try {
    await priceOpenChange(container, { id: change.id });
    const record = await couponryOf(container).orders.find(orderId);
    // Medusa asks for the price only of an order that has a promotion.
    if (record?.priced_change?.changeId !== change.id) return "promotions_deleted";
    await medusaOrders.confirmOrderChange(change.id);
    isConfirmed = true;
    return undefined;
  } catch (error) {
    if ((error as { code?: string }).code === CHANGE_REFUSED) return CHANGE_REFUSED;
    throw error;
  } finally {
    // Staff can start no change of their own while this one is open.
    if (!isConfirmed) await medusaOrders.deleteOrderChanges(change.id);
  }
}

/** Medusa fails to price a change to an order that is linked to a deleted promotion. Its adjustments keep the code. */
async function unlinkDeletedPromotions(scope: Scope, order_id: string): Promise<void> {
  const links = await select<{ promotion_id: string }>(scope, "order_promotion", ["promotion_id"], { order_id });
  const linked = links.map(({ promotion_id }) => promotion_id);
  const left = await select<{ id: string }>(scope, "promotion", ["id"], { id: linked });
  for (const promotion_id of linked.filter((each) => !left.some(({ id }) => id === each))) {
    await scope
      .resolve(ContainerRegistrationKeys.LINK)
      .dismiss({ [Modules.ORDER]: { order_id }, [Modules.PROMOTION]: { promotion_id } });
  }
}

async function isPricedByCouponry(scope: Scope, orderId: string): Promise<boolean> {
  const order = await findOrder(scope, orderId);
  return order !== undefined && hasOffers(await couponryOf(scope).orders.find(orderId), order);
}
