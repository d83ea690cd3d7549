import { defineConfig, Modules } from "@medusajs/framework/utils";

// The README's example is the configuration under test. The benchmark also runs Medusa without it.
const base: ReturnType<typeof defineConfig> = process.env.COUPONRY_KEY
  ? require("../../example.ts").default
  : defineConfig({
      projectConfig: { databaseUrl: process.env.DATABASE_URL, http: { storeCors: "", adminCors: "", authCors: "" } },
    });

export default {
  ...base,
  admin: { ...base.admin, disable: true },
  modules: {
    ...base.modules,
    [Modules.PAYMENT]: {
      resolve: "@medusajs/medusa/payment",
      options: { providers: [{ resolve: `${__dirname}/src/card/index.ts`, id: "test" }] },
    },
  },
};
