import type { MedusaRequest, MedusaResponse } from "@medusajs/framework/http";
import { type StoreCouponry, storefrontView } from "../../../../../carts/storefront-view";
import { couponryOf } from "../../../../../scope";

export async function GET(
  request: MedusaRequest,
  response: MedusaResponse<{ couponry: StoreCouponry }>,
): Promise<void> {
  const { pricing } = await couponryOf(request.scope).carts.find(request.params.id);
  response.json({ couponry: storefrontView(pricing) });
}
