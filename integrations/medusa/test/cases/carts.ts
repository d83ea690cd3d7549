import assert from "node:assert/strict";
import { it } from "node:test";
import { amountOff, percentOff, shop } from "../support/shop";

it("gives a sale and a code, and takes the code away again", async () => {
  const shoes = await shop.store.product([19.99]);
  await shop.automatic(shoes, { name: "Shoe sale", ...percentOff(20) });
  const code = await shop.code({ name: "Five off", ...amountOff(500) });
  const ann = await shop.shopper().fill([[shoes.variants[0], 2]]);
  assert.equal(ann.cart.total, 31.98);

  assert.equal((await ann.type(code.toLowerCase())).total, 26.98);
  assert.deepEqual(ann.codes(), [code, "Shoe sale"]);
  assert.deepEqual((await ann.offers()).applied, [
    { name: "Shoe sale", code: null, amount: 8 },
    { name: "Five off", code, amount: 5 },
  ]);
  assert.equal((await ann.setQuantity(shoes.variants[0], 1)).total, 10.99);
  assert.equal((await ann.remove(code)).total, 15.99);
  assert.deepEqual(ann.codes(), ["Shoe sale"]);
});

it("takes codes with a new cart, and as a list that replaces the cart's", async () => {
  const { variants } = await shop.store.product([50]);
  const [first, second] = [
    await shop.code(amountOff(500)),
    await shop.code({ ...amountOff(300), stack_group: "other" }),
  ];
  const ann = await shop.shopper().fill([[variants[0], 1]], "eur", { promo_codes: [first] });
  assert.equal(ann.cart.total, 45);
  assert.equal((await ann.update("", { promo_codes: [first, second] })).total, 42);
  assert.equal((await ann.update("", { promo_codes: [second] })).total, 47);
  assert.equal((await ann.update("", { promo_codes: [] })).total, 50);
});

it("says why a code is refused, and keeps one whose terms the cart stops meeting", async () => {
  const { variants } = await shop.store.product([30]);
  const code = await shop.code({ ...amountOff(500), min_spend: 5000 });
  const ann = await shop.shopper().fill([[variants[0], 1]]);
  const message = "Spend 20.00 EUR more to get this discount.";
  await assert.rejects(ann.type("NO-SUCH"), { status: 400, code: "code_not_found", message: "There is no such code." });
  await assert.rejects(ann.type(code), { status: 400, code: "below_min_spend", message });

  await ann.setQuantity(variants[0], 2);
  assert.equal((await ann.type(code)).total, 55);
  assert.equal((await ann.setQuantity(variants[0], 1)).total, 30);
  const refused = (await ann.offers()).refused.filter((offer: { code: string }) => offer.code);
  assert.deepEqual(refused, [{ name: "Offer", code, reason: "below_min_spend", message, shortfall: 20, missing: [] }]);
  assert.equal((await ann.setQuantity(variants[0], 2)).total, 55);
  await assert.rejects((await shop.shopper().fill([])).type(code), { code: "no_eligible_lines" });
});

it("lists a gift that is due", async () => {
  const [coat, hat] = [await shop.store.product([60]), await shop.store.product([10])];
  await shop.automatic(hat, { ...percentOff(100), sets: { buy: 1, get: 1, buy_tags: { any: [coat.tag] } } });
  const ann = await shop.shopper().fill([[coat.variants[0], 1]]);
  const [{ reason, missing }] = (await ann.offers()).refused;
  assert.deepEqual([reason, missing[0].tags.any], ["gift_due", [hat.tag]]);
  assert.equal((await ann.update("/line-items", { variant_id: hat.variants[0], quantity: 1 })).total, 60);
});

it("discounts goods and shipping whose prices include tax, or are without it", async () => {
  const { variants } = await shop.store.product([40]);
  for (const [currency, total, tax] of [
    ["eur", 33, 5.27],
    ["usd", 36.3, 3.3],
  ] as const) {
    const terms = { currency: currency.toUpperCase() };
    const ann = await shop.shopper().fill([[variants[0], 1]], currency);
    await ann.chooseShipping();
    await ann.type(await shop.code({ ...terms, ...amountOff(1000) }));
    await ann.type(await shop.code({ ...terms, ...amountOff(200), applies_to: "shipping" }));
    assert.deepEqual([ann.cart.total, Number(ann.cart.tax_total.toFixed(2))], [total, tax]);
    assert.equal(await ann.startPayment(), total);
    const sale = await shop.place(ann);
    await sale.untilLedgerHas(1200);
    assert.equal((await sale.order()).total, total);
  }
});

it("rounds to each currency's minor unit, or to the shop's step", async () => {
  const { variants } = await shop.store.product([1990, 1.99]);
  for (const [currency, variant, total, ledger] of [
    ["huf", variants[0], 1691, 29_900],
    ["jpy", variants[0], 1691, 299],
    ["kwd", variants[1], 1.691, 299],
  ] as const) {
    const ann = await shop.shopper().fill([[variant, 1]], currency);
    assert.equal(
      (await ann.type(await shop.code({ currency: currency.toUpperCase(), ...percentOff(15) }))).total,
      total,
    );
    await ann.startPayment();
    await (await shop.place(ann)).untilLedgerHas(ledger);
  }
});

it("tags lines and carts, and leaves a product that is not discountable alone", async () => {
  const { product_category } = await shop.medusa.admin("/product-categories", { name: "Socks", handle: "socks" });
  const { collection } = await shop.medusa.admin("/collections", { title: "Winter", handle: "winter" });
  const { product_tag } = await shop.medusa.admin("/product-tags", { value: "wool" });
  const { product_type } = await shop.medusa.admin("/product-types", { value: "Clothes" });
  const socks = await shop.store.product([10], {
    categories: [{ id: product_category.id }],
    tags: [{ id: product_tag.id }],
    collection_id: collection.id,
    type_id: product_type.id,
  });
  const book = await shop.store.product([20], { discountable: false });
  const ann = await shop.shopper().fill([
    [socks.variants[0], 1],
    [book.variants[0], 1],
  ]);
  assert.equal((await ann.type(await shop.code(percentOff(50)))).total, 25);
  await ann.startPayment();

  const [{ cart }] = await shop.redemptions(ann.cart.id);
  assert.deepEqual(cart.tags, [`channel:${shop.store.channelId}`, "country:de", "region:DE"]);
  assert.deepEqual(
    cart.lines.filter(({ kind }) => kind === "goods").map(({ tags }) => tags),
    [["category:socks", "collection:winter", socks.tag, "tag:wool", "type:Clothes"]],
  );
});

it("uses a wallet and groups for the customer who signed in, and not for a guest with their address", async () => {
  const product = await shop.store.product([50]);
  const items: [string, number][] = [[product.variants[0], 1]];
  const ann = await shop.shopper().register();
  const { customer_group } = await shop.medusa.admin("/customer-groups", { name: "Members" });
  await shop.medusa.admin(`/customer-groups/${customer_group.id}/customers`, { add: [ann.customerId] });
  await shop.automatic(product, { ...percentOff(10), cart_tags: { any: ["group:Members"] } });
  const id = await shop.couponry.template({ ...amountOff(700), stack_group: "wallet", priority: 1 });
  const grant = { params: { path: { id } }, body: { customer_id: ann.customerId } };
  await shop.couponry.operator.post("/admin/v1/templates/{id}/grants", grant);

  const guest = await shop.shopper(ann.email).fill(items);
  assert.deepEqual([guest.cart.customer_id, guest.cart.total], [ann.customerId, 50]);
  assert.equal((await ann.fill(items)).cart.total, 38);

  ann.cart = (await shop.shopper().fill(items)).cart;
  assert.equal((await ann.update("/customer", {})).total, 38);
  await ann.startPayment();
  await (await shop.place(ann)).untilLedgerHas(1200);
});

it("counts a guest's order against the account that they register later", async () => {
  const { variants } = await shop.store.product([50]);
  const code = await shop.code({ ...amountOff(500), per_customer_limit: 1 });
  const guest = await shop.shopper().fill([[variants[0], 1]], "eur", { promo_codes: [code] });
  await guest.startPayment();
  await (await shop.place(guest)).untilLedgerHas(500);

  const ann = await (await shop.shopper(guest.email).register()).fill([[variants[0], 1]]);
  await assert.rejects(ann.type(code), { code: "customer_limit_reached" });
});

it("discounts what Medusa's own promotions leave, and takes over the code of an inactive one", async () => {
  const { variants } = await shop.store.product([50]);
  const application_method = { type: "percentage", target_type: "order", allocation: "across", value: 60 };
  const code = await shop.code(amountOff(3000));
  await shop.medusa.admin("/promotions", { code: "OWN", status: "active", type: "standard", application_method });
  await shop.medusa.admin("/promotions", { code, status: "inactive", type: "standard", application_method });
  const ann = await shop.shopper().fill([[variants[0], 1]]);

  assert.equal((await ann.type(code)).total, 20);
  assert.equal((await ann.type("OWN")).total, 0);
  assert.deepEqual(ann.codes(), [`${code} (2)`, "OWN"]);
  // Medusa's own percentage of a price with tax is not exact.
  assert.equal((await ann.startPayment()).toFixed(6), "5.000000");
  await (await shop.place(ann)).untilLedgerHas(2000);
});

it("keeps staff from deleting an offer's promotion, and creates it again if it is deleted otherwise", async () => {
  const product = await shop.store.product([50]);
  await shop.automatic(product, { name: "Deleted once", ...percentOff(10) });
  const ann = await shop.shopper().fill([[product.variants[0], 1]]);
  const [{ id }] = ann.cart.promotions;
  await assert.rejects(shop.medusa.admin(`/promotions/${id}`, undefined, "DELETE"), { code: "couponry_promotion" });
  await shop.medusa.sql("UPDATE promotion SET deleted_at = now() WHERE id = ?", id);
  assert.equal((await ann.setQuantity(product.variants[0], 2)).total, 90);
  assert.deepEqual(ann.codes(), ["Deleted once"]);
});
