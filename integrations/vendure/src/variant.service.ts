import { asTags, isExternalId, MOST_TAGS, type Schemas, type ShopUnits } from "@couponry/sdk";
import { Inject, Injectable } from "@nestjs/common";
import {
  type Channel,
  Collection,
  type ID,
  Logger,
  ProductVariant,
  type RequestContext,
  RequestContextCacheService,
  TransactionalConnection,
} from "@vendure/core";
import DataLoader from "dataloader";
import { type CouponryPluginOptions, LOG_CONTEXT, OPTIONS } from "./options";

const VARIANTS_PER_QUERY = 500;

export type DescribedVariant = Omit<Schemas["Product"], "id">;

interface Tagged {
  variant: ProductVariant;
  tags: string[];
}

/** Describes a product variant in Couponry's words, in the same way for a cart and for a listing. */
@Injectable()
export class VariantService {
  constructor(
    @Inject(OPTIONS) private readonly options: CouponryPluginOptions,
    private readonly connection: TransactionalConnection,
    private readonly cache: RequestContextCacheService,
  ) {}

  shopOf(channel: Channel): string | null {
    const { shopId } = this.options;
    return typeof shopId === "string" ? shopId : shopId(channel);
  }

  /** Gives nothing for a variant with too many tags. With only some of them, it might get an offer that rules it out. */
  async describe(
    ctx: RequestContext,
    { id, listPrice, seller }: { id: ID; listPrice: number; seller: Channel },
    units: ShopUnits,
  ): Promise<DescribedVariant | undefined> {
    const loader = this.cache.get(
      ctx,
      `couponry.variants.${seller.id}`,
      () => new DataLoader((ids: readonly ID[]) => this.load(ctx, ids, seller), { maxBatchSize: VARIANTS_PER_QUERY }),
    );
    const { variant, tags } = await loader.load(id);
    if (tags.length > MOST_TAGS) {
      Logger.warn(`${variant.sku} gets no discount until isTagUsed leaves it ${MOST_TAGS} tags at most`, LOG_CONTEXT);
      return undefined;
    }
    const floor = await this.options.floorPrice?.(variant, ctx);
    return {
      shop_id: this.shopOf(seller),
      sku: isExternalId(variant.sku) ? variant.sku : null,
      unit_price: units.toMinor(listPrice),
      floor_price: floor ? units.toMinor(floor, "up") : undefined,
      tags,
    };
  }

  private async load(ctx: RequestContext, ids: readonly ID[], seller: Channel): Promise<(Tagged | Error)[]> {
    const variants = await this.connection
      .getRepository(ctx, ProductVariant)
      .createQueryBuilder("variant")
      .leftJoinAndSelect("variant.facetValues", "value")
      .leftJoinAndSelect("value.facet", "facet")
      .leftJoinAndSelect("variant.product", "product")
      .leftJoinAndSelect("product.facetValues", "productValue")
      .leftJoinAndSelect("productValue.facet", "productFacet")
      .whereInIds(ids)
      .getMany();
    const collections = await this.connection
      .getRepository(ctx, Collection)
      .createQueryBuilder("collection")
      .innerJoin("collection.productVariants", "variant", "variant.id IN (:...ids)", { ids })
      .addSelect("variant.id")
      .innerJoin("collection.channels", "channel", "channel.id IN (:...channelIds)", {
        channelIds: [ctx.channelId, seller.id],
      })
      .leftJoinAndSelect("collection.translations", "translation")
      .getMany();

    const tagged = new Map<string, Tagged>();
    for (const variant of variants) {
      const values = [...variant.facetValues, ...variant.product.facetValues];
      tagged.set(String(variant.id), { variant, tags: values.map(({ facet, code }) => `facet:${facet.code}:${code}`) });
    }
    for (const { translations, productVariants } of collections) {
      // An offer must not depend on the shopper's language.
      const inDefaultLanguage = translations.find((each) => each.languageCode === ctx.channel.defaultLanguageCode);
      const tag = `collection:${(inDefaultLanguage ?? translations[0]).slug}`;
      for (const { id } of productVariants) tagged.get(String(id))?.tags.push(tag);
    }
    const { isTagUsed = () => true } = this.options;
    return ids.map((id) => {
      const found = tagged.get(String(id));
      if (!found) return new Error(`There is no product variant ${id}`);
      return { variant: found.variant, tags: asTags(found.tags).filter((tag) => isTagUsed(tag)) };
    });
  }
}
