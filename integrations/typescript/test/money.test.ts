import assert from "node:assert/strict";
import { test } from "node:test";
import { apportion, minorUnitDigits, ShopUnits } from "@couponry/sdk";

test("minor units follow ISO 4217, and not custom", () => {
  assert.deepEqual(["EUR", "jpy", "KWD", "ISK", "HUF", "MGA"].map(minorUnitDigits), [2, 0, 3, 0, 2, 2]);
});

for (const [currency, options, inShop, minor, step] of [
  ["EUR", { precision: 2 }, 1999, 1999, 1],
  ["EUR", { precision: 3 }, 19_990, 1999, 1],
  ["JPY", { precision: 2 }, 50_000, 500, 1],
  ["KWD", { precision: 2 }, 1999, 19_990, 10],
  ["KWD", { precision: 2, step: 25 }, 1995, 19_950, 50],
  ["HUF", { step: 100 }, 1990, 199_000, 100],
  ["KWD", {}, 1.005, 1005, 1],
] as const) {
  test(`${inShop} ${currency} with ${JSON.stringify(options)} is ${minor} minor units, in steps of ${step}`, () => {
    const units = new ShopUnits(currency, options);
    assert.deepEqual([units.toMinor(inShop), units.fromMinor(minor), units.discountStep], [minor, inShop, step]);
  });
}

test("no decimal price loses a cent to floating point", () => {
  const units = new ShopUnits("EUR");
  for (let cents = 0; cents < 100_000; cents++) {
    assert.equal(units.toMinor(cents / 100) + units.toMinor(cents / 100, "up"), 2 * cents);
  }
});

test("an amount between two steps is rounded as asked, and a step must be whole", () => {
  const units = new ShopUnits("HUF", { step: 100 });
  assert.deepEqual([units.toMinor(9.6), units.toMinor(9.2, "up"), units.toMinor(9.6, "nearest")], [900, 1000, 1000]);
  for (const step of [0, 0.5, Number.NaN]) assert.throws(() => new ShopUnits("HUF", { step }), RangeError);
});

test("shares add up, and keep to the step", () => {
  assert.deepEqual(apportion(200, [700, 700, 700]), [67, 67, 66]);
  assert.deepEqual(apportion(500, [100, 0, 600], 100), [100, 0, 400]);
  assert.deepEqual(apportion(0, [0, 0]), [0, 0]);
});
