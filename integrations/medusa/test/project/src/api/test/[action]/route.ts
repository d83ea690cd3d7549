import type { MedusaRequest, MedusaResponse } from "@medusajs/framework/http";
import { ContainerRegistrationKeys, Modules } from "@medusajs/framework/utils";

type Request = MedusaRequest<{
  sql: string;
  bindings: string[];
  seconds: number;
  name: string;
  item_id: string;
  amount: number;
}>;

const ACTIONS: Record<string, (request: Request) => unknown> = {
  "admin-key": ({ scope }) =>
    scope.resolve(Modules.API_KEY).createApiKeys({ title: "Tests", type: "secret", created_by: "tests" }),
  // Medusa's type asks for a code, though it stores an adjustment that has none.
  "adjust-item": ({ scope, body }) =>
    scope.resolve(Modules.CART).addLineItemAdjustments(body as typeof body & { code: string }),
  "hold-seconds": ({ scope, body }) => {
    scope.resolve<{ holdSeconds: number }>("couponry").holdSeconds = body.seconds;
  },
  // Through the workflow that the scheduler runs, so that a test need not wait for the next minute.
  job: async ({ scope, body }) => {
    await scope.resolve(Modules.WORKFLOW_ENGINE).run(`job-${body.name}`, { input: { scheduledFor: new Date() } });
  },
  sql: async ({ scope, body }) =>
    (await scope.resolve(ContainerRegistrationKeys.PG_CONNECTION).raw(body.sql, body.bindings)).rows,
};

/** What the tests need from inside the server. */
export async function POST(request: Request, response: MedusaResponse): Promise<void> {
  response.json((await ACTIONS[request.params.action](request)) ?? {});
}
