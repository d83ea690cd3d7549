import { hasCode, type Schemas } from "@couponry/sdk";
import { Injectable, type OnModuleInit } from "@nestjs/common";
import { HistoryEntryType } from "@vendure/common/lib/generated-types";
import {
  EventBus,
  HistoryService,
  type ID,
  type JobQueue,
  JobQueueService,
  Logger,
  Order,
  OrderLineEvent,
  RefundStateTransitionEvent,
  type RequestContext,
  RequestContextService,
  TransactionalConnection,
  VendureEvent,
} from "@vendure/core";
import { Engine } from "./engine";
import { LOG_CONTEXT } from "./options";
import { OrderRecords } from "./order-records";
import { nextReturns } from "./returns";

const JOB_RETRIES = 10;
const ORDERS_PER_SWEEP = 500;
// One each for units, shipping and other money.
const MOST_REFUNDS_PER_REPORT = 3;

class UnreportedChangeEvent extends VendureEvent {
  constructor(
    readonly ctx: RequestContext,
    readonly orderId: ID,
  ) {
    super();
  }
}

/**
 * Tells Couponry of payments, refunds and cancellations. Each is counted in the transaction that makes it, and a job
 * then compares the order with its redemption. Jobs can therefore be lost, repeated or reordered without harm.
 */
@Injectable()
export class ReportService implements OnModuleInit {
  private queue!: JobQueue<{ orderId: string }>;

  constructor(
    private readonly engine: Engine,
    private readonly records: OrderRecords,
    private readonly connection: TransactionalConnection,
    private readonly contexts: RequestContextService,
    private readonly events: EventBus,
    private readonly history: HistoryService,
    private readonly jobs: JobQueueService,
  ) {}

  async onModuleInit(): Promise<void> {
    this.queue = await this.jobs.createQueue({ name: "couponry", process: (job) => this.report(job.data.orderId) });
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
        if (toState === "Settled") await this.noteChange(ctx, order.id);
      },
    });
    this.events.registerBlockingEventHandler({
      id: "couponry-cancellations",
      event: OrderLineEvent,
      handler: async ({ ctx, order, type }) => {
        if (type === "cancelled") await this.noteChange(ctx, order.id);
      },
    });
  }

  async notePayment(ctx: RequestContext, orderId: ID): Promise<void> {
    const record = await this.records.find(ctx, orderId);
    if (!record?.hold || record.paid) return;
    await this.records.write(ctx, orderId, { paid: true });
    await this.noteChange(ctx, orderId);
  }

  async noteChange(ctx: RequestContext, orderId: ID): Promise<void> {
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

  private async report(orderId: string): Promise<void> {
    const ctx = await this.contexts.create({ apiType: "admin" });
    const record = await this.records.find(ctx, orderId);
    if (!record?.hold || record.unreportedChanges === 0) return;
    try {
      const params = { path: { id: record.hold.id } };
      await this.engine.forJob.post("/v1/redemptions/{id}/confirm", { params });
    } catch (error) {
      if (!hasCode(error, "hold_expired", "hold_released", "hold_replaced", "redemption_not_found")) throw error;
      await this.noteUnconfirmed(ctx, record.hold, orderId, error.code);
      await this.records.markReported(ctx, record);
      return;
    }
    await this.refund(ctx, record.hold, orderId);
    await this.records.markReported(ctx, record);
  }

  private async refund(ctx: RequestContext, hold: Schemas["Redemption"], orderId: ID): Promise<void> {
    const params = { path: { id: hold.id } };
    const made: Schemas["Refund"][] = [];
    for await (const refund of this.engine.forJob.list("/v1/redemptions/{id}/refunds", { params })) made.push(refund);
    const order = await this.connection.getRepository(ctx, Order).findOneOrFail({
      where: { id: orderId },
      relations: { lines: true, shippingLines: true, payments: { refunds: { lines: true } } },
    });
    for (let step = 0; step < MOST_REFUNDS_PER_REPORT; step++) {
      const lines = nextReturns(order, hold, made);
      if (lines.length === 0) return;
      // Two jobs that saw the same refunds choose the same id, so Couponry makes one refund for both, or refuses one.
      const body = { refund_id: `${hold.order_id}-${made.length + 1}`, lines };
      made.push(await this.engine.forJob.post("/v1/redemptions/{id}/refunds", { params, body }));
    }
  }

  private async noteUnconfirmed(ctx: RequestContext, hold: Schemas["Redemption"], orderId: ID, code: string) {
    const note = `Couponry did not confirm the discounts of ${hold.order_id} (${code}), so they are not in its ledger.`;
    Logger.error(note, LOG_CONTEXT);
    await this.history.createHistoryEntryForOrder(
      { ctx, orderId, type: HistoryEntryType.ORDER_NOTE, data: { note } },
      false,
    );
  }
}
