import { type CodeLookup, lookUpCode, MOST_CODES } from "@couponry/sdk";
import { Inject, Injectable, type OnModuleInit } from "@nestjs/common";
import { EventBus, Logger, LoginEvent, type Order, OrderService, type RequestContext } from "@vendure/core";
import { CartService } from "./cart.service";
import { Engine } from "./engine";
import { identitiesOf } from "./guest-address";
import { type CouponryPluginOptions, LOG_CONTEXT, OPTIONS } from "./options";
import { OrderRecords } from "./order-records";
import { OrderStages } from "./order-stages";
import { reprice } from "./reprice";

export interface CodeResult {
  order: Order;
  refusal: string | null;
}

/** Keeps the codes that a shopper has typed. */
@Injectable()
export class CodeService implements OnModuleInit {
  constructor(
    @Inject(OPTIONS) private readonly options: CouponryPluginOptions,
    private readonly engine: Engine,
    private readonly carts: CartService,
    private readonly stages: OrderStages,
    private readonly records: OrderRecords,
    private readonly orders: OrderService,
    private readonly events: EventBus,
  ) {}

  onModuleInit(): void {
    this.events.registerBlockingEventHandler({
      id: "couponry-sign-in",
      event: LoginEvent,
      handler: (event) => this.followSignIn(event),
    });
  }

  /** A code that exists stays on the order even if it is refused, since the cart may yet grow to meet its terms. */
  async apply(ctx: RequestContext, order: Order, typed: string): Promise<CodeResult> {
    if (!(await this.isOpen(ctx, order))) return { order, refusal: "order_not_open" };
    const found = await this.lookUp(ctx, order, typed);
    if ("refusal" in found) return { order, refusal: found.refusal };
    const codes = [...new Set([...(await this.codesOf(ctx, order)), found.code])];
    if (codes.length > MOST_CODES) return { order, refusal: "too_many_codes" };

    await this.records.write(ctx, order.id, { codes });
    const repriced = await reprice(this.orders, ctx, order.id);
    const quote = (await this.records.find(ctx, order.id))?.quote;
    const isThisCode = ({ code }: { code?: string | null }) => code === found.code;
    if (quote?.applied.some(isThisCode)) return { order: repriced, refusal: null };
    return { order: repriced, refusal: quote?.unusable.find(isThisCode)?.reason ?? "unavailable" };
  }

  async remove(ctx: RequestContext, order: Order, code: string): Promise<CodeResult> {
    if (!(await this.isOpen(ctx, order))) return { order, refusal: "order_not_open" };
    const codes = (await this.codesOf(ctx, order)).filter((kept) => kept !== code && kept !== code.toUpperCase());
    await this.records.write(ctx, order.id, { codes });
    return { order: await reprice(this.orders, ctx, order.id), refusal: null };
  }

  private async lookUp(ctx: RequestContext, order: Order, typed: string): Promise<CodeLookup | { refusal: string }> {
    const { shopperAddress = ({ req }: RequestContext) => req?.ip } = this.options;
    // Each new cart of a guest is a new customer to Couponry, which would start counting its guesses again.
    const identities = ctx.activeUserId ? [] : identitiesOf(shopperAddress(ctx));
    const request = { ...(await this.carts.describe(ctx, order)), identities };
    try {
      return await lookUpCode(this.engine.forShopper, request, typed);
    } catch (error) {
      Logger.warn(`A code for the order ${order.code} could not be looked up: ${error}`, LOG_CONTEXT);
      return { refusal: "unavailable" };
    }
  }

  /** Vendure may merge the guest's order into the account's, and does not price either for the account. */
  private async followSignIn({ ctx, user }: LoginEvent): Promise<void> {
    if (ctx.apiType !== "shop") return;
    const order = await this.orders.getActiveOrderForUser(ctx, user.id);
    if (!order || !(await this.isOpen(ctx, order))) return;
    const codes = new Set(await this.codesOf(ctx, order));
    const guestOrderId = ctx.session?.activeOrderId;
    if (guestOrderId != null && !(await this.orders.findOne(ctx, guestOrderId, []))) {
      for (const code of (await this.records.find(ctx, guestOrderId))?.codes ?? []) codes.add(code);
      await this.records.remove(ctx, guestOrderId);
    }
    await this.records.write(ctx, order.id, { codes: [...codes].slice(-MOST_CODES), signedIn: true });
    await reprice(this.orders, ctx, order.id);
  }

  private async isOpen(ctx: RequestContext, order: Order): Promise<boolean> {
    return this.stages.isOpen(order, await this.records.find(ctx, order.id));
  }

  private async codesOf(ctx: RequestContext, order: Order): Promise<string[]> {
    return (await this.records.find(ctx, order.id))?.codes ?? [];
  }
}
