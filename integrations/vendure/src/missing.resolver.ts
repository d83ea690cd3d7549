import { Parent, ResolveField, Resolver } from "@nestjs/graphql";
import { Ctx, type ProductVariant, ProductVariantService, RequestContext } from "@vendure/core";

@Resolver("CouponryMissing")
export class MissingResolver {
  constructor(private readonly variantService: ProductVariantService) {}

  /** Couponry lists 100 SKUs at most, which is also the most that Vendure's storefront API lists by default. */
  @ResolveField()
  async variants(@Ctx() ctx: RequestContext, @Parent() { skus }: { skus: string[] }): Promise<ProductVariant[]> {
    if (skus.length === 0) return [];
    const filter = { sku: { in: skus }, enabled: { eq: true } };
    const { items } = await this.variantService.findAll(ctx, { filter });
    const products = await Promise.all(items.map((variant) => this.variantService.getProductForVariant(ctx, variant)));
    return items.filter((_, index) => products[index].enabled);
  }
}
