import assert from "node:assert/strict";
import { it } from "node:test";
import { couponryPromotionModule } from "@couponry/medusa-plugin";
import { checkSettings } from "@couponry/medusa-plugin/.medusa/server/src/modules/couponry/check-settings";
import { asValue } from "@medusajs/framework/awilix";
import { createMedusaContainer, defineConfig } from "@medusajs/framework/utils";

const OPTIONS = { engineUrl: "unused", key: "unused", shopId: "corner" };

function check(options: object, modules = [{ ...couponryPromotionModule }]): Promise<void> {
  const container = createMedusaContainer();
  container.register({ configModule: asValue(defineConfig({ modules })) });
  return checkSettings({ container, options });
}

it("keeps Medusa from starting with settings that would give no discounts", async () => {
  await check(OPTIONS);
  await assert.rejects(check({ ...OPTIONS, key: "" }), /needs the option key/);
  await assert.rejects(check({ ...OPTIONS, discountSteps: { HUF: 0.5 } }), /step of HUF/);
  await assert.rejects(check(OPTIONS, []), /needs couponryPromotionModule/);
});
