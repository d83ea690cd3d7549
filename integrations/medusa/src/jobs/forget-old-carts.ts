import type { MedusaContainer } from "@medusajs/framework/types";
import { couponryOf } from "../scope";

const RETENTION_MS = 60 * 24 * 60 * 60 * 1000;
const CARTS_PER_RUN = 50_000;

/** A cart that is used again after this is simply quoted afresh. */
export default async function forgetOldCarts(container: MedusaContainer): Promise<void> {
  await couponryOf(container).carts.deleteUnchangedSince(new Date(Date.now() - RETENTION_MS), CARTS_PER_RUN);
}

export const config = { name: "couponry-forget-old-carts", schedule: "17 * * * *" };
