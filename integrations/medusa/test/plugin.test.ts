import { after, before, describe } from "node:test";
import { shop } from "./support/shop";

// Medusa is slow to start, so every case runs in this process, against one server.
describe("the Medusa plug-in", () => {
  before(() => shop.start());
  after(() => shop.stop());
  for (const subject of ["carts", "payments", "refunds", "amendments", "outages"]) {
    describe(subject, () => {
      require(`./cases/${subject}`);
    });
  }
});
