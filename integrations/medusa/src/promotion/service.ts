import type { ComputeActionContext, ComputeActionOptions, ComputeActions, Context } from "@medusajs/framework/types";
import { MedusaContext } from "@medusajs/framework/utils";
import { PromotionModuleService } from "@medusajs/promotion/dist/services";
import type { Cart } from "../carts/cart";
import { priceCart } from "../carts/pricing";
import type { Goods } from "../lines";
import { priceOrderChange } from "../orders/change-pricing";
import type { Scope } from "../scope";

/**
 * Medusa's promotion module, with Couponry's discounts after its own. `registerUsage` and `revertUsage` stay as they
 * are, because Medusa tells them of no cart or order, and may call them after the shopper has been charged.
 */
export class CouponryPromotionService extends PromotionModuleService {
  private readonly scope: Scope;

  constructor(...[dependencies, declaration]: ConstructorParameters<typeof PromotionModuleService>) {
    super(dependencies, declaration);
    this.scope = { resolve: (name: string) => dependencies[name as keyof typeof dependencies] } as Scope;
  }

  override async computeActions(
    codes: string[],
    context: ComputeActionContext,
    options?: ComputeActionOptions,
    @MedusaContext() sharedContext?: Context,
  ): Promise<ComputeActions[]> {
    const askMedusa = () => super.computeActions(codes, context, options, sharedContext);
    if (!String(context.id).startsWith("cart_")) {
      return (await priceOrderChange(this.scope, context as unknown as Goods)) ?? askMedusa();
    }
    // These include the removal of every adjustment that has a code, and so of Couponry's earlier ones.
    const medusaActions = await askMedusa();
    return [...medusaActions, ...(await priceCart(this.scope, context as unknown as Cart, codes, medusaActions))];
  }
}
