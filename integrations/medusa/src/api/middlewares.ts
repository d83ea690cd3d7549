import {
  defineMiddlewares,
  type MedusaNextFunction,
  type MedusaRequest,
  type MedusaResponse,
  type MedusaStoreRequest,
  type MiddlewareRoute,
  type MiddlewareVerb,
} from "@medusajs/framework/http";
import { promotionCodesFor } from "../carts/codes";
import { holdBeforeCharge, holdBeforeCompletion } from "../carts/holds";
import { signedInCustomerId } from "../carts/sign-in";
import { isLabelId } from "../labels";
import { carryDiscountsOver, priceOpenChange } from "../orders/order-changes";
import { refusal } from "../refusals";
import { select } from "../scope";

function noteSignIn(request: MedusaRequest, _: MedusaResponse, next: MedusaNextFunction): void {
  signedInCustomerId.run((request as MedusaStoreRequest).auth_context?.actor_id, next);
}

/** Runs `work` after Medusa has checked a request, and before it handles it. */
function before(
  matcher: string,
  work: (request: MedusaRequest) => Promise<void>,
  method: MiddlewareVerb = "POST",
): MiddlewareRoute {
  const middleware = async (request: MedusaRequest, _: MedusaResponse, next: MedusaNextFunction) => {
    await work(request);
    next();
  };
  return { matcher, methods: [method], middlewares: [middleware] };
}

/** Runs `work` after Medusa has handled a POST with success, and before it replies. */
function after(matcher: string, work: (request: MedusaRequest) => Promise<void>): MiddlewareRoute {
  const middleware = (request: MedusaRequest, response: MedusaResponse, next: MedusaNextFunction) => {
    const reply = response.json;
    response.json = (body) => {
      response.json = reply;
      if (response.statusCode >= 400) return response.json(body);
      work(request).then(() => response.json(body), next);
      return response;
    };
    next();
  };
  return { matcher, methods: ["POST"], middlewares: [middleware] };
}

function acceptCodes(replacesOthers: boolean): (request: MedusaRequest) => Promise<void> {
  return async ({ scope, params, validatedBody }) => {
    const body = validatedBody as { promo_codes?: string[] };
    if (!body.promo_codes?.length) return;
    body.promo_codes = await promotionCodesFor(scope, body.promo_codes, { cartId: params.id, replacesOthers });
  };
}

async function holdForPayment({ scope, params }: MedusaRequest): Promise<void> {
  const filters = { payment_collection_id: params.id };
  const [link] = await select<{ cart_id: string }>(scope, "cart_payment_collection", ["cart_id"], filters);
  if (link) await holdBeforeCharge(scope, link.cart_id);
}

function carryOver({ scope, validatedBody }: MedusaRequest): Promise<void> {
  return carryDiscountsOver(scope, (validatedBody as { order_id: string }).order_id);
}

async function keepLabel({ params }: MedusaRequest): Promise<void> {
  if (isLabelId(params.id))
    throw refusal("couponry_promotion", "Carts and orders need this promotion. End its offer in Couponry.");
}

export default defineMiddlewares({
  routes: [
    { matcher: "/store", middlewares: [noteSignIn] },
    before("/store/carts", acceptCodes(true)),
    before("/store/carts/:id", acceptCodes(true)),
    before("/store/carts/:id/promotions", acceptCodes(false)),
    before("/store/payment-collections/:id/payment-sessions", holdForPayment),
    before("/store/carts/:id/complete", ({ scope, params }) => holdBeforeCompletion(scope, params.id)),
    before("/admin/promotions/:id", keepLabel, "DELETE"),
    after("/admin/order-edits", carryOver),
    after("/admin/exchanges", carryOver),
    after("/admin/claims", carryOver),
    before("/admin/order-edits/:id/confirm", ({ scope, params }) => priceOpenChange(scope, { order_id: params.id })),
    before("/admin/exchanges/:id/request", ({ scope, params }) => priceOpenChange(scope, { exchange_id: params.id })),
    before("/admin/claims/:id/request", ({ scope, params }) => priceOpenChange(scope, { claim_id: params.id })),
  ],
});
