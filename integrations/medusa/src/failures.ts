import { isOutage } from "@couponry/sdk";
import { loggerOf, type Scope } from "./scope";

export function logFailure(scope: Scope, what: string, error: unknown): void {
  // Medusa's workflows throw plain objects, which have a message but do not print it.
  const message = (error as Partial<Error> | undefined)?.message ?? error;
  // Anything but an outage, such as a wrong key, will not mend itself.
  loggerOf(scope)[isOutage(error) ? "warn" : "error"](`${what}: ${message}`);
}
