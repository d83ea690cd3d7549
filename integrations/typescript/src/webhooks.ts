import { Webhook } from "standardwebhooks";
import type { Schemas } from "./schemas";

export { WebhookVerificationError } from "standardwebhooks";

/**
 * Gives a delivery's event. `body` must be exactly what was received, and not JSON that was parsed and written again.
 * Throws `WebhookVerificationError` if the signature is wrong, or its time is more than five minutes from now.
 */
export function verifyWebhook(
  secret: string,
  body: string | Uint8Array,
  headers: Headers | Record<string, string | string[] | undefined>,
): Schemas["CloudEvent"] {
  const entries = headers instanceof Headers ? [...headers] : Object.entries(headers);
  const plain = Object.fromEntries(entries.map(([name, value]) => [name, [value ?? ""].flat().join(" ")]));
  return new Webhook(secret).verify(body, plain) as Schemas["CloudEvent"];
}
