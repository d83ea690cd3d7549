import { Parent, ResolveField, Resolver } from "@nestjs/graphql";
import type { SearchResult } from "@vendure/common/lib/generated-shop-types";
import { Ctx, ProductVariant, RequestContext } from "@vendure/core";
import { type ListedPrice, ListingService } from "./listing.service";
import { unitsOf } from "./units";

@Resolver("ProductVariant")
export class VariantPriceResolver {
  constructor(private readonly listing: ListingService) {}

  @ResolveField()
  async couponry(@Ctx() ctx: RequestContext, @Parent() variant: ProductVariant) {
    return shown(await this.listing.priceOf(ctx, variant.id));
  }
}

@Resolver("SearchResult")
export class SearchPriceResolver {
  constructor(private readonly listing: ListingService) {}

  @ResolveField()
  async couponry(@Ctx() ctx: RequestContext, @Parent() result: Pick<SearchResult, "productVariantId">) {
    return shown(await this.listing.priceOf(ctx, result.productVariantId));
  }
}

function shown(listed: ListedPrice | null) {
  if (!listed) return null;
  const { variant, price, validUntil } = listed;
  const units = unitsOf({ currency: variant.currencyCode });
  // A variant with the lower list price works its tax out as Vendure's own prices do.
  const reduced = new ProductVariant();
  const { listPriceIncludesTax, taxRateApplied } = variant;
  const listPrice = variant.listPrice - units.fromMinor(price.discount);
  Object.assign(reduced, { listPrice, listPriceIncludesTax, taxRateApplied });
  return {
    price: reduced.price,
    priceWithTax: reduced.priceWithTax,
    applied: price.applied.map(({ name, amount }) => ({ name, amount: units.fromMinor(amount) })),
    offers: price.offers.map(({ name, summary }) => ({ name, summary })),
    validUntil: validUntil && new Date(validUntil),
  };
}
