import { ModuleProvider, Modules } from "@medusajs/framework/utils";
import { SystemPaymentProvider } from "@medusajs/payment/dist/providers/system";

/** Stands for a provider that may have charged the shopper by the time that the cart is completed. */
class CardProvider extends SystemPaymentProvider {
  static override identifier = "card";

  // The inherited one is protected, and a provider's must be public.
  constructor(container: Record<string, unknown>) {
    super(container);
  }
}

export default ModuleProvider(Modules.PAYMENT, { services: [CardProvider] });
