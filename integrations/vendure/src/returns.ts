import { type KeptLine, type PaidOrder, type Schemas, shareRefund } from "@couponry/sdk";
import type { Order } from "@vendure/core";
import { isModificationState } from "./order-stages";
import { refundedOnce, type Sale, settledRefunds } from "./sale";
import { sum } from "./sum";
import { unitsOf } from "./units";

type Returns = Schemas["Return"][];

/**
 * The next refund that brings Couponry closer to the sale, or none if they agree. It compares totals, so nothing counts
 * twice. Units go first, and then the money that units do not explain.
 */
export function nextReturns(sale: Sale, paid: PaidOrder): Returns {
  const accounts = [...sale.parts, sale.whole].map((order) => new Account(sale, paid, order));
  const whole = accounts[accounts.length - 1];
  const owed = Math.max(...accounts.map((account) => account.owed));
  const steps = [
    ...accounts.map((account) => account.everything()),
    whole.returnedUnits(owed),
    ...accounts.map((account) => account.money()),
  ];
  return steps.find((returns) => returns.length > 0) ?? [];
}

/** One Vendure order's money beside Couponry's, for its lines. Amounts are in Vendure's units, and include tax. */
class Account {
  /** What Vendure has paid back and Couponry has not heard of. */
  readonly owed: number;
  private readonly lines: KeptLine[];
  private readonly shipping: KeptLine[];
  private readonly goods: KeptLine[];
  private readonly charged: number;
  private readonly refunds: number[];
  private readonly step: number;
  /** Vendure rounds the price of each unit that it refunds, and Couponry rounds each line. */
  private readonly rounding: number;

  constructor(
    private readonly sale: Sale,
    private readonly paid: PaidOrder,
    private readonly order: Order,
  ) {
    this.lines = paid.lines.filter(({ line }) => sale.isLineOf(order, line.id));
    this.shipping = this.lines.filter(({ line }) => line.kind === "shipping");
    this.goods = this.lines.filter(({ line }) => line.kind !== "shipping");
    this.charged = sum(order.payments, ({ state, amount }) => (["Settled", "Authorized"].includes(state) ? amount : 0));
    this.refunds = order.payments.flatMap(({ refunds }) => settledRefunds(refunds).map(({ total }) => total));
    this.step = paid.redemption.cart.discount_step ?? 1;
    this.rounding = sum(this.lines, ({ line: { id, quantity } }) =>
      this.worth(id, (this.step * (Math.max(0, quantity - sale.keptUnits(id)) + 1)) / 2),
    );
    const refunded = sum(this.refunds, Number);
    // Money that Couponry never saw, such as a surcharge, counts as the first to be paid back.
    this.owed = Math.min(
      refunded - this.paidBack((id) => sale.isLineOf(order, id)),
      this.stillPaid(this.lines) - (this.charged - refunded),
    );
  }

  /** All that is left of an order that was cancelled or refunded in full. */
  everything(): Returns {
    const isRefunded = this.refunds.length > 0 && sum(this.refunds, Number) >= this.charged - this.rounding;
    // Goods that a modification has added may not have been charged for yet.
    if (this.order.state !== "Cancelled" && (!isRefunded || isModificationState(this.order.state))) return [];
    return this.lines.filter(({ quantity }) => quantity > 0).map(({ line, quantity }) => ({ id: line.id, quantity }));
  }

  /** An earlier refund of an amount may have been for these units. They then wait until more money is paid back. */
  returnedUnits(owed: number): Returns {
    const returned = this.goods.filter((each) => this.unitsBack(each) > 0);
    const asRefund = sum(returned, (each) =>
      this.worth(each.line.id, (each.paid * this.unitsBack(each)) / each.quantity),
    );
    const asSold = sum(returned, (each) => this.priceOf(each, this.unitsBack(each)));
    const isPaidFor = asRefund > Math.max(asSold - this.refundedOnKeptGoods(), owed, 0) + this.rounding;
    return (isPaidFor ? this.shipping : this.lines)
      .map((each) => ({ id: each.line.id, quantity: this.unitsBack(each) }))
      .filter(({ quantity }) => quantity > 0);
  }

  money(): Returns {
    if (this.owed <= this.rounding) return [];
    const named = refundedOnce(this.order, (refund) => refund.shipping ?? 0);
    const forShipping = this.paidBack((id) => this.sale.shipping.has(id) && this.sale.isLineOf(this.order, id));
    const steps = [
      this.share(this.shipping, Math.min(this.owed, named - forShipping)),
      this.shippingPaidExactly(forShipping > 0 ? [this.owed] : [this.owed, ...this.refunds]),
      this.share(
        this.goods.filter((each) => this.unitsBack(each) > 0),
        this.owed,
      ),
      this.share(this.goods, this.owed),
      this.share(this.shipping, this.owed),
    ];
    return steps.find((returns) => returns.length > 0) ?? [];
  }

  /** Vendure's dashboard adds shipping to a refund's amount, and does not record that it has. */
  private shippingPaidExactly(amounts: number[]): Returns {
    for (const lines of [this.shipping, ...this.shipping.map((line) => [line])]) {
      const price = this.stillPaid(lines);
      const isPrice = (amount: number) => amount <= this.owed && Math.abs(amount - price) <= this.rounding;
      if (amounts.some(isPrice)) return this.share(lines, price);
    }
    return [];
  }

  private share(lines: KeptLine[], amount: number): Returns {
    const stillPaid = this.stillPaid(lines);
    if (amount <= 0 || stillPaid <= 0) return [];
    const steps = Math.round((amount * sum(lines, ({ paid }) => paid)) / stillPaid / this.step);
    return shareRefund(lines, steps * this.step, this.step);
  }

  private unitsBack({ line, quantity }: KeptLine): number {
    return Math.max(0, quantity - this.sale.keptUnits(line.id));
  }

  private refundedOnKeptGoods(): number {
    const byAmount = this.paid.refunds.flatMap(({ lines }) => lines).filter(({ quantity }) => quantity === 0);
    return Math.min(
      sum(byAmount, ({ id, amount }) => this.worth(id, amount)),
      sum(this.goods, (each) => this.priceOf(each, each.quantity)) - this.stillPaid(this.goods),
    );
  }

  /** What Couponry's refunds and amendments have paid back for some lines. */
  private paidBack(isCounted: (id: string) => boolean): number {
    const worth = (id: string, amount: number) => (isCounted(id) ? this.worth(id, amount) : 0);
    return (
      sum(this.paid.refunds, ({ lines }) => sum(lines, ({ id, amount }) => worth(id, amount))) +
      sum(this.paid.amendments, ({ lines }) => Math.max(0, -sum(lines, ({ id, amount_due }) => worth(id, amount_due))))
    );
  }

  private stillPaid(lines: KeptLine[]): number {
    return sum(lines, ({ line, paid }) => this.worth(line.id, paid));
  }

  /** The discounted price of so many units, before any refund. */
  private priceOf({ line }: KeptLine, units: number): number {
    const discount = this.paid.redemption.lines.find(({ id }) => id === line.id)?.discount ?? 0;
    return this.worth(line.id, units * (line.unit_price - discount / line.quantity));
  }

  private worth(id: string, minorUnits: number): number {
    const line = this.sale.copiesOf(id)[0]?.line;
    const tax = !line || line.listPriceIncludesTax ? 1 : 1 + line.taxRate / 100;
    return unitsOf(this.paid.redemption.cart).fromMinor(minorUnits) * tax;
  }
}
