import { Injectable, type OnModuleInit } from "@nestjs/common";
import {
  EventBus,
  type ID,
  type JobQueue,
  JobQueueService,
  Logger,
  type Order,
  OrderEvent,
  OrderLineEvent,
  RefundStateTransitionEvent,
  type RequestContext,
  VendureEvent,
} from "@vendure/core";
import { CartService } from "./cart.service";
import { isAnyDiscount, shownDiscounts } from "./discounts";
import { HoldService } from "./hold.service";
import { LOG_CONTEXT } from "./options";
import { OrderRecords } from "./order-records";
import { ReconciliationService } from "./reconciliation.service";
import { saleIdOf } from "./sale";

const JOB_RETRIES = 10;
const ORDERS_PER_SWEEP = 500;

class UnreportedChangeEvent extends VendureEvent {
  constructor(
    readonly ctx: RequestContext,
    readonly orderId: ID,
  ) {
    super();
  }
}

/**
 * Tells Couponry of payments and of all later changes. Each is counted in the transaction that makes it, and a job
 * then compares the order with its redemption. Jobs can therefore be lost, repeated or reordered without harm.
 */
@Injectable()
export class ReportService implements OnModuleInit {
  private queue!: JobQueue<{ orderId: string }>;

  constructor(
    private readonly reconciliation: ReconciliationService,
    private readonly carts: CartService,
    private readonly holds: HoldService,
    private readonly records: OrderRecords,
    private readonly events: EventBus,
    private readonly jobs: JobQueueService,
  ) {}

  async onModuleInit(): Promise<void> {
    this.queue = await this.jobs.createQueue({
      name: "couponry",
      process: (job) => this.reconciliation.reconcile(job.data.orderId),
    });
    // Vendure holds an event back until its transaction has committed, so the job sees the change.
    this.events.ofType(UnreportedChangeEvent).subscribe(({ orderId }) => {
      this.queue
        .add({ orderId: String(orderId) }, { retries: JOB_RETRIES })
        .catch((error) => Logger.warn(`The order ${orderId} is left for the sweep: ${error}`, LOG_CONTEXT));
    });
    this.events.registerBlockingEventHandler({
      id: "couponry-refunds",
      event: RefundStateTransitionEvent,
      handler: async ({ ctx, order, toState }) => {
        if (toState === "Settled") await this.noteChange(ctx, order);
      },
    });
    this.events.registerBlockingEventHandler({
      id: "couponry-cancellations",
      event: OrderLineEvent,
      handler: async ({ ctx, order, type }) => {
        if (type === "cancelled") await this.noteChange(ctx, order);
      },
    });
    this.events.registerBlockingEventHandler({
      id: "couponry-modifications",
      event: OrderEvent,
      handler: async ({ ctx, entity }) => {
        if (entity.state === "Modifying") await this.noteChange(ctx, entity);
      },
    });
  }

  /** Only the discounts that the order shows are confirmed, whatever was held for it earlier. */
  async notePayment(ctx: RequestContext, order: Order): Promise<void> {
    const record = await this.records.find(ctx, order.id);
    if (!record || record.paid) return;
    if (!isAnyDiscount(shownDiscounts(order, record.adjustmentSource))) return this.holds.release(ctx, order);
    const unheld = record.hold ? null : await this.carts.describe(ctx, order);
    await this.records.write(ctx, order.id, { paid: true, unheld });
    await this.noteChange(ctx, order);
  }

  async noteChange(ctx: RequestContext, order: Order): Promise<void> {
    const orderId = saleIdOf(order);
    if (await this.records.countChange(ctx, orderId)) {
      await this.events.publish(new UnreportedChangeEvent(ctx, orderId));
    }
  }

  /** Queues the orders whose jobs were lost or ran out of retries. The next sweep is their retry. */
  async sweep(ctx: RequestContext): Promise<{ queued: number }> {
    const orderIds = await this.records.unreportedOrderIds(ctx, ORDERS_PER_SWEEP);
    for (const orderId of orderIds) await this.queue.add({ orderId });
    return { queued: orderIds.length };
  }
}
