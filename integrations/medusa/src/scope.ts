import type { Logger, MedusaContainer } from "@medusajs/framework/types";
import { ContainerRegistrationKeys } from "@medusajs/framework/utils";
import { COUPONRY_MODULE } from "./modules/couponry/name";
import type { CouponryService } from "./modules/couponry/service";

/** Medusa's container, or the part of it that the promotion module depends on. */
export type Scope = Pick<MedusaContainer, "resolve">;

export function couponryOf(scope: Scope): CouponryService {
  return scope.resolve<CouponryService>(COUPONRY_MODULE);
}

export function loggerOf(scope: Scope): Logger {
  return scope.resolve(ContainerRegistrationKeys.LOGGER);
}

/** Reads from any of Medusa's modules. `Row` describes the `fields`, which Medusa can only type inside a shop. */
export async function select<Row>(
  scope: Scope,
  entity: string,
  fields: string[],
  filters: Record<string, unknown>,
  pagination?: { take: number; order: Record<string, string> },
): Promise<Row[]> {
  const { data } = await scope.resolve(ContainerRegistrationKeys.QUERY).graph({ entity, fields, filters, pagination });
  return data;
}
