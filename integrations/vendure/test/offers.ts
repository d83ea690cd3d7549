import type { Schemas } from "@couponry/sdk";

type Terms = Partial<Schemas["TemplateDraft"]>;

export const FREE = { type: "percent_off", basis_points: 10_000 } as const;

export const off = (amount: number): Terms => ({ discount: { type: "amount_off", amount } });

export const HAT_WITH_SHOES: Terms = {
  name: "Free hat",
  discount: FREE,
  skus: ["HAT"],
  sets: { buy: 1, get: 1, buy_tags: { all: ["facet:category:shoes"] } },
};
