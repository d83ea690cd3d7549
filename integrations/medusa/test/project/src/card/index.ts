import { ModuleProvider, Modules } from "@medusajs/framework/utils";
import { SystemPaymentProvider } from "@medusajs/payment/dist/providers/system";

/** Stands for a provider that may have charged the shopper by the time that the cart is completed. */
class CardProvider extends SystemPaymentProvider {
  static override identifier = "card";
}

export default ModuleProvider(Modules.PAYMENT, { services: [CardProvider] });
