import { asTags, MOST_TAGS, type Schemas, type ShopUnits } from "@couponry/sdk";
import { type Label, labelFor } from "./labels";
import type { Discount, Line } from "./lines";
import { couponryOf, loggerOf, type Scope, select } from "./scope";

interface Product {
  id: string;
  handle: string;
  collection?: { handle: string } | null;
  type?: { value: string } | null;
  categories?: { handle: string }[];
  tags?: { value: string }[];
}

const PRODUCT_FIELDS = ["id", "handle", "collection.handle", "type.value", "categories.handle", "tags.value"];

/** How many units Couponry counts for so much of the line. Weighed goods are one unit at the price of them all. */
export function unitsIn(line: Line, quantity: number): number {
  return Number.isInteger(line.quantity) ? quantity : Math.min(1, Math.ceil(quantity));
}

export function unitPriceOf(line: Line, units: ShopUnits): number {
  return units.toMinor(Number.isInteger(line.quantity) ? line.unitPrice : line.unitPrice * line.kept);
}

/** Describes, in Couponry's words and under Medusa's ids, what the customer keeps of the lines that may be discounted. */
export async function cartLinesOf(scope: Scope, lines: Line[], units: ShopUnits): Promise<Schemas["CartLine"][]> {
  const discountable = lines.filter((line) => line.isDiscountable && line.kept > 0);
  const tagsByProduct = await tagsOfProducts(scope, discountable);
  return discountable.flatMap((line) => {
    const tags = tagsByProduct.get(line.productId ?? "") ?? [];
    if (tags.length > MOST_TAGS) {
      // Sent with only some of its tags, the line might get an offer that rules it out.
      loggerOf(scope).warn(`${line.sku} has over ${MOST_TAGS} tags and categories, so Couponry cannot discount it`);
      return [];
    }
    const { id, kind, sku } = line;
    const [unit_price, quantity] = [unitPriceOf(line, units), unitsIn(line, line.kept)];
    return { id, kind, shop_id: couponryOf(scope).shopId, sku, unit_price, quantity, tags };
  });
}

/** Each line's discounts, by its id in `price`. */
export async function discountsOf(
  scope: Scope,
  price: Schemas["Price"],
  units: ShopUnits,
  known: Label[] = [],
): Promise<Map<string, Discount[]>> {
  const labels = new Map<string, string>();
  for (const offer of price.applied) labels.set(offer.template_id, (await labelFor(scope, offer, known)).text);
  return new Map(
    price.lines.map(({ id, allocations }) => [
      id,
      allocations.map(({ template_id, amount }) => ({
        label: String(labels.get(template_id)),
        amount: units.fromMinor(amount),
      })),
    ]),
  );
}

async function tagsOfProducts(scope: Scope, lines: Line[]): Promise<Map<string, string[]>> {
  const id = lines.flatMap((line) => line.productId ?? []);
  const products = id.length > 0 ? await select<Product>(scope, "product", PRODUCT_FIELDS, { id }) : [];
  return new Map(
    products.map(({ id, handle, collection, type, categories = [], tags = [] }) => [
      id,
      asTags([
        `product:${handle}`,
        ...(collection ? [`collection:${collection.handle}`] : []),
        ...(type ? [`type:${type.value}`] : []),
        ...categories.map((category) => `category:${category.handle}`),
        ...tags.map((tag) => `tag:${tag.value}`),
      ]),
    ]),
  );
}
