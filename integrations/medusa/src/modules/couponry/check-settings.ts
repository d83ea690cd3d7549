import { ShopUnits } from "@couponry/sdk";
import type { ConfigModule, InternalModuleDeclaration, LoaderOptions } from "@medusajs/framework/types";
import { ContainerRegistrationKeys, Modules } from "@medusajs/framework/utils";
import type { CouponryOptions } from "../../options";
import { COUPONRY_MODULE } from "./name";

/** Stops Medusa from starting with settings under which carts would get no discounts. */
export async function checkSettings({ container, options }: LoaderOptions<Partial<CouponryOptions>>): Promise<void> {
  for (const name of ["engineUrl", "key", "shopId"] as const) {
    if (!options?.[name]) throw new Error(`The Couponry plug-in needs the option ${name}`);
  }
  for (const [currency, step] of Object.entries(options?.discountSteps ?? {})) new ShopUnits(currency, { step });

  const { modules } = container.resolve<ConfigModule>(ContainerRegistrationKeys.CONFIG_MODULE);
  const promotion = modules?.[Modules.PROMOTION] as InternalModuleDeclaration | undefined;
  if (!promotion?.dependencies?.includes(COUPONRY_MODULE)) {
    throw new Error("The Couponry plug-in needs couponryPromotionModule among the modules in medusa-config.ts");
  }
}
