import {
  amendOrder,
  type Confirmation,
  CouponryError,
  confirmHold,
  hasCode,
  holdQuoted,
  isRefusal,
  type PaidOrder,
  readPaidOrder,
  refundOrder,
  type Schemas,
} from "@couponry/sdk";
import { Injectable } from "@nestjs/common";
import { HistoryEntryType } from "@vendure/common/lib/generated-types";
import { HistoryService, Logger, type RequestContext, RequestContextService } from "@vendure/core";
import type { CouponryOrder } from "./couponry-order.entity";
import { Engine } from "./engine";
import { LOG_CONTEXT } from "./options";
import { OrderRecords } from "./order-records";
import { nextReturns } from "./returns";
import { SaleService } from "./sale.service";

// A job that needs more fails, and its retry carries on.
const MOST_CHANGES_PER_JOB = 20;

/** Compares a paid order with its redemption, and makes the calls after which they agree. */
@Injectable()
export class ReconciliationService {
  constructor(
    private readonly engine: Engine,
    private readonly records: OrderRecords,
    private readonly sales: SaleService,
    private readonly contexts: RequestContextService,
    private readonly history: HistoryService,
  ) {}

  async reconcile(orderId: string): Promise<void> {
    const ctx = await this.contexts.create({ apiType: "admin" });
    const record = await this.records.find(ctx, orderId);
    if (!record || record.unreportedChanges === 0) return;
    const hold = await this.confirm(ctx, record);
    for (let changes = 0; hold && (await this.makeNextChange(ctx, orderId, hold)); changes++) {
      if (changes === MOST_CHANGES_PER_JOB) throw new Error(`The order ${orderId} has more changes to report`);
    }
    await this.records.markReported(ctx, record);
  }

  /** Gives the hold that was confirmed, as it was placed. */
  private async confirm(ctx: RequestContext, record: CouponryOrder): Promise<Schemas["Redemption"] | undefined> {
    const { orderId, quote } = record;
    const order = record.hold ?? record.unheld;
    if (!order) return undefined;
    let hold = record.hold;
    let outcome: Confirmation = hold ? await confirmHold(this.engine.forJob, hold.id) : { refusal: "not_held" };
    // Couponry has judged a lapsed hold afresh already.
    if (quote && "refusal" in outcome && outcome.refusal !== "hold_expired") {
      try {
        hold = await holdQuoted(this.engine.forJob, order, quote);
        await this.records.write(ctx, orderId, { hold, unheld: null });
        outcome = await confirmHold(this.engine.forJob, hold.id);
      } catch (error) {
        if (!isRefusal(error)) throw error;
        outcome = { refusal: error instanceof CouponryError ? error.code : "price_changed" };
      }
    }
    if ("confirmed" in outcome) return hold ?? undefined;

    if ((await this.records.find(ctx, orderId))?.hold?.id !== hold?.id) {
      throw new Error(`Another job has held the order ${orderId}`);
    }
    const reason = `the discounts of ${order.order_id} (${outcome.refusal}), so they are not in its ledger`;
    await this.note(ctx, orderId, `Couponry did not confirm ${reason}.`);
    await this.records.write(ctx, orderId, { hold: null, unheld: null });
    return undefined;
  }

  /** Gives false if there is none. */
  private async makeNextChange(ctx: RequestContext, orderId: string, hold: Schemas["Redemption"]): Promise<boolean> {
    // In this order, so that an exchange which commits meanwhile is never mistaken for a return.
    const paid = await readPaidOrder(this.engine.forJob, hold);
    const sale = await this.sales.load(ctx, orderId);
    const amendment = (await this.records.find(ctx, orderId))?.amendment;
    if (amendment && !paid.amendments.some(({ amendment_id }) => amendment_id === amendment.amendment_id)) {
      await this.amend(ctx, orderId, paid, amendment);
      return true;
    }
    const returns = nextReturns(sale, paid);
    if (returns.length > 0) await refundOrder(this.engine.forJob, paid, returns);
    return returns.length > 0;
  }

  private async amend(
    ctx: RequestContext,
    orderId: string,
    paid: PaidOrder,
    { amendment_id, cart }: Schemas["AmendmentRequest"],
  ): Promise<void> {
    try {
      await amendOrder(this.engine.forJob, paid, cart, { amendment_id });
    } catch (error) {
      if (!isRefusal(error) || hasCode(error, "version_changed")) throw error;
      const reason = `${paid.redemption.order_id}, so its ledger lacks the discounts of what was added`;
      await this.note(ctx, orderId, `Couponry did not amend ${reason}. ${error.message}`);
      await this.records.write(ctx, orderId, { amendment: null });
    }
  }

  private async note(ctx: RequestContext, orderId: string, note: string): Promise<void> {
    Logger.error(note, LOG_CONTEXT);
    const entry = { ctx, orderId, type: HistoryEntryType.ORDER_NOTE, data: { note } } as const;
    await this.history.createHistoryEntryForOrder(entry, false);
  }
}
