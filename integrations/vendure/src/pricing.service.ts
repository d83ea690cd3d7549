import { Injectable, type OnModuleInit } from "@nestjs/common";
import {
  EventBus,
  type Order,
  OrderCalculator,
  OrderLine,
  OrderLineEvent,
  Promotion,
  type RequestContext,
  TransactionalConnection,
  TranslatorService,
} from "@vendure/core";
import { AdjustmentSource } from "@vendure/core/dist/common/types/adjustment-source";
import { AmendmentService } from "./amendment.service";
import {
  adjustedUnits,
  type Discounts,
  isAnyDiscount,
  rescaled,
  shownDiscounts,
  shownUnitDiscounts,
} from "./discounts";
import { OrderRecords } from "./order-records";
import { OrderStages } from "./order-stages";
import { QuoteService } from "./quote.service";
import { isCancelled, saleIdOf } from "./sale";

type Calculate = OrderCalculator["applyPriceAdjustments"];

/** What all the tests of a promotion share while Vendure prices one order. */
interface Calculation {
  isOpen: boolean;
  discounts: (adjustmentSource: string) => Promise<Discounts> | Discounts;
  adjustmentSource?: string;
}

/** Gives an open order a quote's discounts. Any other keeps those that it has, unless it is amended. */
@Injectable()
export class PricingService implements OnModuleInit {
  private readonly calculations = new WeakMap<Order, Calculation>();

  constructor(
    private readonly quotes: QuoteService,
    private readonly amendments: AmendmentService,
    private readonly records: OrderRecords,
    private readonly stages: OrderStages,
    private readonly calculator: OrderCalculator,
    private readonly connection: TransactionalConnection,
    private readonly translator: TranslatorService,
    private readonly events: EventBus,
  ) {}

  onModuleInit(): void {
    // No hook of Vendure's runs before it clears an order's adjustments, or can bring a promotion to a seller's channel.
    const calculate = this.calculator.applyPriceAdjustments.bind(this.calculator);
    this.calculator.applyPriceAdjustments = (...call) => this.price(calculate, ...call);
    this.events.registerBlockingEventHandler({
      id: "couponry-rescale",
      event: OrderLineEvent,
      handler: async ({ ctx, orderLine, type }) => {
        if (type === "cancelled") await this.rescaleAdjustments(ctx, orderLine);
      },
    });
  }

  async discounts(order: Order, promotion: Promotion): Promise<{ discounts: Discounts; isOpen: boolean }> {
    const calculation = this.calculations.get(order);
    if (!calculation) return { discounts: {}, isOpen: true };
    const source = promotion.getSourceId();
    calculation.adjustmentSource ??= source;
    // A second promotion with the same condition would give every discount twice.
    const discounts = calculation.adjustmentSource === source ? await calculation.discounts(source) : {};
    return { discounts, isOpen: calculation.isOpen };
  }

  private async price(calculate: Calculate, ...call: Parameters<Calculate>): Promise<Order> {
    const [ctx, order, active, updatedLines, options] = call;
    const record = await this.records.find(ctx, saleIdOf(order));
    if (this.stages.isOpen(order, record)) {
      this.calculations.set(order, { isOpen: true, discounts: this.quotes.quoter(ctx, order, record) });
      return calculate(...call);
    }
    this.calculations.delete(order);
    if (!record?.adjustmentSource) return calculate(...call);
    const { adjustmentSource } = record;
    // A seller's order starts with copies of the customer's adjustments, so it keeps those.
    const kept = shownDiscounts(order, adjustmentSource);
    if (!record.paid && !isAnyDiscount(kept)) return calculate(...call);

    const perUnit = shownUnitDiscounts(order, adjustmentSource);
    const promotions = await this.withPromotion(ctx, active, adjustmentSource);
    this.calculations.set(order, { isOpen: false, adjustmentSource, discounts: () => kept });
    await calculate(ctx, order, promotions, updatedLines, options);

    // Only now is the price of shipping known.
    const amended = order.state === "Modifying" && (await this.amendments.price(ctx, order, record, perUnit));
    if (!amended) return order;
    this.calculations.set(order, { isOpen: false, adjustmentSource, discounts: () => ({ ...kept, ...amended }) });
    // Vendure would also clear the adjustment that cancels shipping.
    const recalculateShippingPromotions = !order.shippingLines.some(isCancelled);
    return calculate(ctx, order, promotions, [], { recalculateShipping: false, recalculateShippingPromotions });
  }

  /** The promotion that discounted the order may be in another channel, or have been switched off since. */
  private async withPromotion(ctx: RequestContext, active: Promotion[], source: string): Promise<Promotion[]> {
    if (active.some((promotion) => promotion.getSourceId() === source)) return active;
    const { id } = AdjustmentSource.decodeSourceId(source);
    const promotion = await this.connection.getRepository(ctx, Promotion).findOne({ where: { id } });
    return promotion ? [this.translator.translate(promotion, ctx), ...active] : active;
  }

  /** When units that were added after payment are cancelled, Vendure would give their discount to those that are left. */
  private async rescaleAdjustments(
    ctx: RequestContext,
    { id, quantity, orderPlacedQuantity }: OrderLine,
  ): Promise<void> {
    if (quantity <= orderPlacedQuantity) return;
    const lines = this.connection.getRepository(ctx, OrderLine);
    const line = await lines.findOneByOrFail({ id });
    const adjustments = line.adjustments.map((each) =>
      each.data?.couponryUnits
        ? { ...each, amount: rescaled(each, line), data: { couponryUnits: adjustedUnits(line) } }
        : each,
    );
    await lines.update(id, { adjustments });
  }
}
