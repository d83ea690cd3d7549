import type { SubscriberArgs, SubscriberConfig } from "@medusajs/framework";
import { OrderWorkflowEvents } from "@medusajs/framework/utils";
import { markDue } from "../orders/order";
import { reportOrder } from "../orders/reports";

export default async function reportChangedOrder({ event, container }: SubscriberArgs<{ id: string }>): Promise<void> {
  await markDue(container, [event.data.id]);
  await reportOrder(container, event.data.id);
}

// The order module emits the second for every new version, while some workflows, such as cancelling a return, emit nothing.
export const config: SubscriberConfig = { event: [OrderWorkflowEvents.PLACED, "order.order.updated"] };
