import { dirname } from "node:path";
import { Module, Modules, ModulesSdkUtils } from "@medusajs/framework/utils";
import { CouponryPromotionService } from "./service";

// The tables are still Medusa's, and so are their migrations.
const migrations = {
  moduleName: Modules.PROMOTION,
  pathToMigrations: `${dirname(require.resolve("@medusajs/promotion"))}/migrations`,
};

export default {
  ...Module(Modules.PROMOTION, { service: CouponryPromotionService }),
  runMigrations: ModulesSdkUtils.buildMigrationScript(migrations),
  revertMigration: ModulesSdkUtils.buildRevertMigrationScript(migrations),
};
