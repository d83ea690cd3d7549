import { asTags, type Schemas, type ShopUnits } from "@couponry/sdk";
import { Inject, Injectable } from "@nestjs/common";
import {
  type Channel,
  ChannelService,
  type CurrencyCode,
  Customer,
  type ID,
  idsAreEqual,
  type Order,
  type OrderLine,
  type RequestContext,
  RequestContextCacheService,
  type ShippingLine,
  TransactionalConnection,
} from "@vendure/core";
import { goodsLineId, shippingLineId } from "./line-ids";
import { type CouponryPluginOptions, OPTIONS } from "./options";
import { unitsOf } from "./units";
import { VariantService } from "./variant.service";

export type DescribedOrder = Pick<Schemas["HoldRequest"], "order_id" | "customer_id" | "cart">;

/** Describes a Vendure order in Couponry's words. */
@Injectable()
export class CartService {
  constructor(
    @Inject(OPTIONS) private readonly options: CouponryPluginOptions,
    private readonly variants: VariantService,
    private readonly channels: ChannelService,
    private readonly connection: TransactionalConnection,
    private readonly cache: RequestContextCacheService,
  ) {}

  /** Each line has its list price, with or without tax as Vendure keeps it, since Vendure takes discounts off that. */
  async describe(ctx: RequestContext, order: Order): Promise<DescribedOrder> {
    const { customerId = (known: Customer) => String(known.id) } = this.options;
    const customer = await this.customerOf(ctx, order);
    const cart = this.emptyCart(ctx, order.currencyCode, customer);
    const units = unitsOf(cart);
    const lines = await Promise.all([
      ...order.lines.filter(({ quantity }) => quantity > 0).map((line) => this.goodsLine(ctx, line, units)),
      ...(order.shippingLines ?? []).map((line) => this.shippingLine(ctx, order, line, units)),
    ]);
    return {
      order_id: order.code,
      customer_id: customer ? customerId(customer) : `guest:${order.code}`,
      cart: { ...cart, lines: lines.filter((line) => line !== undefined) },
    };
  }

  emptyCart(ctx: RequestContext, currency: CurrencyCode, customer: Customer | null): Omit<Schemas["Cart"], "lines"> {
    const { discountStep } = unitsOf({ currency, discount_step: this.options.discountSteps?.[currency] });
    const groups = customer?.groups.map((group) => `group:${group.name}`) ?? [];
    return { currency, discount_step: discountStep, tags: asTags([`channel:${ctx.channel.code}`, ...groups]) };
  }

  async goodsLine(ctx: RequestContext, line: OrderLine, units: ShopUnits): Promise<Schemas["CartLine"] | undefined> {
    const seller = await this.channel(ctx, sellerIdOf(line));
    const { productVariant, productVariantId, listPrice, quantity } = line;
    const id = productVariant?.id ?? productVariantId;
    const described = await this.variants.describe(ctx, { id, listPrice, seller }, units);
    return described && { id: goodsLineId(line), ...described, quantity };
  }

  /** Shipping is a seller's if it carries only that seller's goods. */
  async shippingLine(
    ctx: RequestContext,
    order: Order,
    line: ShippingLine,
    units: ShopUnits,
  ): Promise<Schemas["CartLine"]> {
    const carried = order.lines.filter((each) => idsAreEqual(each.shippingLine?.id ?? each.shippingLineId, line.id));
    const sellerIds = [...new Set(carried.map(sellerIdOf))];
    const shop_id = this.variants.shopOf(await this.channel(ctx, sellerIds.length === 1 ? sellerIds[0] : undefined));
    const unit_price = units.toMinor(line.listPrice);
    return { id: shippingLineId(line), kind: "shipping", shop_id, unit_price, quantity: 1 };
  }

  private async channel(ctx: RequestContext, id: ID | undefined): Promise<Channel> {
    if (id === undefined) return ctx.channel;
    return (await this.cache.get(ctx, `couponry.channel.${id}`, () => this.channels.findOne(ctx, id))) ?? ctx.channel;
  }

  private async customerOf(ctx: RequestContext, order: Order): Promise<Customer | null> {
    const id = order.customer?.id ?? order.customerId;
    if (id == null) return null;
    return this.cache.get(ctx, `couponry.customer.${id}`, () =>
      this.connection.getRepository(ctx, Customer).findOne({ where: { id }, relations: { groups: true } }),
    );
  }
}

/** A line that has just been added has its relations, but not yet their ids. */
export function sellerIdOf(line: OrderLine): ID | undefined {
  return line.sellerChannel?.id ?? line.sellerChannelId ?? undefined;
}
