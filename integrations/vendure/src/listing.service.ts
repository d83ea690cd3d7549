import type { Schemas } from "@couponry/sdk";
import { Injectable } from "@nestjs/common";
import {
  ConfigService,
  Customer,
  type ID,
  Logger,
  OrderLine,
  type ProductVariant,
  ProductVariantService,
  type RequestContext,
  RequestContextCacheService,
  TransactionalConnection,
} from "@vendure/core";
import DataLoader from "dataloader";
import { CartService } from "./cart.service";
import { Engine } from "./engine";
import { LOG_CONTEXT } from "./options";
import { unitsOf } from "./units";
import { VariantService } from "./variant.service";

// Couponry's limit for one request.
const MOST_PRODUCTS = 1000;

export interface ListedPrice {
  variant: ProductVariant;
  price: Schemas["ProductPrice"];
  validUntil?: string | null;
}

/** Prices the variants that one query of the storefront shows, with one call for them all. */
@Injectable()
export class ListingService {
  constructor(
    private readonly engine: Engine,
    private readonly carts: CartService,
    private readonly descriptions: VariantService,
    private readonly variants: ProductVariantService,
    private readonly config: ConfigService,
    private readonly connection: TransactionalConnection,
    private readonly cache: RequestContextCacheService,
  ) {}

  /** Gives null if Couponry did not price it. */
  priceOf(ctx: RequestContext, variantId: ID): Promise<ListedPrice | null> {
    const newLoader = () =>
      new DataLoader((ids: readonly string[]) => this.load(ctx, [...ids]), {
        maxBatchSize: MOST_PRODUCTS,
        // Vendure reads each product's variants by itself, so they arrive over several turns of the event loop.
        batchScheduleFn: (send) => setTimeout(send, 10),
      });
    return this.cache.get(ctx, "couponry.listing", newLoader).load(String(variantId));
  }

  private async load(ctx: RequestContext, ids: string[]): Promise<(ListedPrice | null)[]> {
    const cart = this.carts.emptyCart(ctx, ctx.currencyCode, await this.customerOf(ctx));
    const variants = (await this.variants.findByIds(ctx, ids)).filter((each) => each.currencyCode === ctx.currencyCode);
    const described = await Promise.all(variants.map((variant) => this.describe(ctx, variant, cart)));
    const products = described.filter((product) => product !== undefined);
    const listed = new Map<string, ListedPrice>();
    try {
      if (products.length > 0) {
        const reply = await this.engine.forShopper.post("/v1/prices", { body: { ...cart, products } });
        const prices = new Map(reply.products.map((price) => [price.id, price]));
        for (const variant of variants) {
          const price = prices.get(String(variant.id));
          if (price) listed.set(price.id, { variant, price, validUntil: reply.valid_until });
        }
      }
    } catch (error) {
      Logger.warn(`A listing is shown without discounts: ${error}`, LOG_CONTEXT);
    }
    return ids.map((id) => listed.get(id) ?? null);
  }

  private async describe(
    ctx: RequestContext,
    productVariant: ProductVariant,
    cart: Omit<Schemas["Cart"], "lines">,
  ): Promise<Schemas["Product"] | undefined> {
    const { id, listPrice } = productVariant;
    // Vendure finds the seller only of an order's line, so it is shown the line that the variant would become.
    const line = new OrderLine({ productVariantId: id, quantity: 1 });
    line.productVariant = productVariant;
    const seller = await this.config.orderOptions.orderSellerStrategy.setOrderLineSellerChannel?.(ctx, line);
    const product = await this.descriptions.describe(
      ctx,
      { id, listPrice, seller: seller ?? ctx.channel },
      unitsOf(cart),
    );
    return product && { id: String(id), ...product };
  }

  private async customerOf(ctx: RequestContext): Promise<Customer | null> {
    if (ctx.activeUserId === undefined) return null;
    const where = { user: { id: ctx.activeUserId } };
    return this.connection.getRepository(ctx, Customer).findOne({ where, relations: { groups: true } });
  }
}
