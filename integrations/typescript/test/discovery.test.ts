import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { Couponry } from "@couponry/sdk";
import { all, Server, until } from "../../testing/server";

const server = new Server();
before(() => server.start());
after(() => server.stop());

test("a customer finds a shop, follows it, and sees its offer", async () => {
  const couponry = server.operator;
  await couponry.post("/admin/v1/shops", { body: { id: "a/b", name: "Bakery" } });
  const here = { latitude: 52.52, longitude: 13.405 };
  const location = { name: "Square", category: "bakery", ...here };
  await couponry.post("/admin/v1/shops/{id}/locations", { params: { path: { id: "a/b" } }, body: location });
  const offer = await server.template({ shop_id: "a/b" });
  const id = "+4915123456789";

  const search = () => couponry.get("/v1/nearby", { params: { query: here } });
  const { shop_id } = await until("the location", async () => (await search()).data[0]);
  await couponry.put("/v1/customers/{id}/follows/{shop_id}", { params: { path: { id, shop_id } } });

  const feed = await all(couponry.list("/v1/customers/{id}/feed", { params: { path: { id } } }));
  assert.equal(feed.map((template) => template.id).join(), offer);
  assert.equal((await couponry.post("/v1/customers/{id}/check-ins", { params: { path: { id } } })).streak, 1);
});

test("every path goes to the service that has it", async () => {
  const withNoAddresses = new Couponry({});
  for (const option of ["adminUrl", "engineUrl", "discoveryUrl"] as const) {
    const document = (await (await fetch(`${server[option]}/openapi.json`)).json()) as { paths: object };
    for (const path of Object.keys(document.paths)) {
      await assert.rejects(withNoAddresses.get(path as "/v1/popular"), new RegExp(`needs the option ${option}`));
    }
  }
});
