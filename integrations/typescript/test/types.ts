// This file is compiled and not run: each mistake below must be one that the compiler finds.
import { type Couponry, hasCode } from "@couponry/sdk";

export async function mistakes(couponry: Couponry, error: unknown): Promise<void> {
  const cart = { currency: "EUR", lines: [] };
  // @ts-expect-error There is no such route.
  await couponry.get("/v1/quote");
  // @ts-expect-error The body is missing.
  await couponry.post("/v1/quotes");
  // @ts-expect-error The field is mistyped.
  await couponry.post("/v1/quotes", { body: { cart, automatc: true } });
  // @ts-expect-error The total is a number.
  (await couponry.post("/v1/quotes", { body: { cart } })).total satisfies string;
  // @ts-expect-error This route is not a list.
  couponry.list("/v1/redemptions/{id}", { params: { path: { id: "r" } } });
  // @ts-expect-error The code is mistyped.
  hasCode(error, "soldout");
}
