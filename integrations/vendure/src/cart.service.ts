import type { Schemas } from "@couponry/sdk";
import { Inject, Injectable } from "@nestjs/common";
import {
  Collection,
  Customer,
  type ID,
  Logger,
  type Order,
  ProductVariant,
  type RequestContext,
  RequestContextCacheService,
  TransactionalConnection,
} from "@vendure/core";
import { goodsLineId, shippingLineId } from "./line-ids";
import { unitsPerMinorUnit } from "./minor-units";
import { type CouponryPluginOptions, LOG_CONTEXT, OPTIONS } from "./options";

const MOST_TAGS = 100;

export type DescribedOrder = Pick<Schemas["HoldRequest"], "order_id" | "customer_id" | "cart">;

/** Describes a Vendure order in Couponry's words. */
@Injectable()
export class CartService {
  constructor(
    @Inject(OPTIONS) private readonly options: CouponryPluginOptions,
    private readonly connection: TransactionalConnection,
    private readonly cache: RequestContextCacheService,
  ) {}

  /** Each line has its list price, with or without tax as Vendure keeps it, since Vendure takes discounts off that. */
  async describe(ctx: RequestContext, order: Order): Promise<DescribedOrder> {
    const { shopId, customerId = (known: Customer) => String(known.id) } = this.options;
    const shop_id = typeof shopId === "string" ? shopId : shopId(ctx.channel);
    const scale = unitsPerMinorUnit(order.currencyCode);
    const customer = await this.customerOf(ctx, order);

    const lines: Schemas["CartLine"][] = [];
    for (const line of order.lines.filter(({ quantity }) => quantity > 0)) {
      const { id, sku } = line.productVariant;
      const tags = await this.cache.get(ctx, `couponry.tags.${id}`, () => this.tagsOf(ctx, id));
      // Sent with only some of its tags, the line might get an offer that rules it out.
      if (tags.length > MOST_TAGS) continue;
      lines.push({
        id: goodsLineId(line),
        shop_id,
        sku: isSendable(sku) ? sku : null,
        unit_price: Math.floor(line.listPrice / scale),
        quantity: line.quantity,
        tags,
      });
    }
    for (const line of order.shippingLines ?? []) {
      const unit_price = Math.floor(line.listPrice / scale);
      lines.push({ id: shippingLineId(line), kind: "shipping", shop_id, unit_price, quantity: 1 });
    }
    const groups = customer?.groups.map((group) => `group:${group.name}`) ?? [];
    return {
      order_id: order.code,
      customer_id: customer ? customerId(customer) : `guest:${order.code}`,
      cart: { currency: order.currencyCode, tags: asTags([`channel:${ctx.channel.code}`, ...groups]), lines },
    };
  }

  private async customerOf(ctx: RequestContext, order: Order): Promise<Customer | null> {
    const id = order.customer?.id ?? order.customerId;
    if (id == null) return null;
    return this.cache.get(ctx, `couponry.customer.${id}`, () =>
      this.connection.getRepository(ctx, Customer).findOne({ where: { id }, relations: { groups: true } }),
    );
  }

  private async tagsOf(ctx: RequestContext, id: ID): Promise<string[]> {
    const variant = await this.connection
      .getRepository(ctx, ProductVariant)
      .createQueryBuilder("variant")
      .leftJoinAndSelect("variant.facetValues", "value")
      .leftJoinAndSelect("value.facet", "facet")
      .leftJoinAndSelect("variant.product", "product")
      .leftJoinAndSelect("product.facetValues", "productValue")
      .leftJoinAndSelect("productValue.facet", "productFacet")
      .where("variant.id = :id", { id })
      .getOneOrFail();
    const collections = await this.connection
      .getRepository(ctx, Collection)
      .createQueryBuilder("collection")
      .innerJoin("collection.productVariants", "variant", "variant.id = :id", { id })
      .innerJoin("collection.channels", "channel", "channel.id = :channelId", { channelId: ctx.channelId })
      .leftJoinAndSelect("collection.translations", "translation")
      .getMany();

    const tags = asTags([
      ...[...variant.facetValues, ...variant.product.facetValues].map(
        ({ facet, code }) => `facet:${facet.code}:${code}`,
      ),
      // An offer must not depend on the shopper's language.
      ...collections.map(({ translations }) => {
        const inDefaultLanguage = translations.find((each) => each.languageCode === ctx.channel.defaultLanguageCode);
        return `collection:${(inDefaultLanguage ?? translations[0]).slug}`;
      }),
    ]);
    if (tags.length > MOST_TAGS) {
      Logger.warn(
        `${variant.sku} has over ${MOST_TAGS} facet values and collections, so gets no discount`,
        LOG_CONTEXT,
      );
    }
    return tags;
  }
}

/** No template can name a tag that Couponry would refuse, so leaving one out changes no price. */
function asTags(tags: string[]): string[] {
  return [...new Set(tags)].filter(isSendable).sort();
}

function isSendable(text: string): boolean {
  return /^\P{Cc}{1,128}$/u.test(text);
}
