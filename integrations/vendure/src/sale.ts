import { type ID, idsAreEqual, type Order, type OrderLine, type Refund, type ShippingLine } from "@vendure/core";
import { sellerIdOf } from "./cart.service";
import { goodsLineId, shippingLineId } from "./line-ids";
import { sum } from "./sum";

/** A line as one of the sale's orders has it. */
interface Copy<Line> {
  order: Order;
  line: Line;
}

/** The order under which Couponry knows this one. */
export function saleIdOf(order: Order): ID {
  return order.aggregateOrderId ?? order.id;
}

export function isCancelled(line: ShippingLine): boolean {
  return line.adjustments.some((each) => each.adjustmentSource === "CANCEL_ORDER");
}

/**
 * The customer's order and its sellers' orders, which are one order to Couponry. Vendure copies no change from one to
 * another, and a shop may, so what is done on several of them counts once.
 */
export class Sale {
  /** By the line's id in Couponry, with the customer's copy first. */
  readonly goods = new Map<string, Copy<OrderLine>[]>();
  readonly shipping = new Map<string, Copy<ShippingLine>[]>();

  constructor(
    readonly whole: Order,
    readonly parts: Order[],
    /** By the id of Vendure's line. */
    private readonly cancelledUnits: Map<string, number>,
  ) {
    const goodsIds = new Map<string, string>();
    for (const order of [whole, ...parts]) {
      for (const [key, line] of keyedLines(order)) {
        const id = goodsIds.get(key) ?? goodsLineId(line);
        goodsIds.set(key, id);
        this.goods.set(id, [...(this.goods.get(id) ?? []), { order, line }]);
      }
      for (const line of order.shippingLines) {
        const id = shippingLineId(order === whole ? line : (this.originalOf(line) ?? line));
        this.shipping.set(id, [...(this.shipping.get(id) ?? []), { order, line }]);
      }
    }
  }

  copiesOf(id: string): Copy<OrderLine | ShippingLine>[] {
    return this.goods.get(id) ?? this.shipping.get(id) ?? [];
  }

  copyIn(order: Order, id: string): Copy<OrderLine | ShippingLine> | undefined {
    return this.copiesOf(id).find((copy) => idsAreEqual(copy.order.id, order.id));
  }

  /** Whether the line is this order's to refund. Shipping that several sellers share is none of theirs. */
  isLineOf(order: Order, id: string): boolean {
    const sellers = this.copiesOf(id).filter((copy) => copy.order !== this.whole);
    return order === this.whole || (sellers.length === 1 && sellers[0].order === order);
  }

  /** The units that have been neither cancelled nor refunded. A unit that is both comes back once. */
  keptUnits(id: string): number {
    const shipping = this.shipping.get(id);
    if (shipping) {
      const [first, ...others] = shipping.map(({ line }) => isCancelled(line));
      return first || (others.length > 0 && others.every(Boolean)) ? 0 : 1;
    }
    let [bought, returned] = [0, 0];
    for (const { order, line } of this.goods.get(id) ?? []) {
      const cancelled = this.cancelledUnits.get(String(line.id)) ?? 0;
      const refunded = refundedOnce(order, ({ lines }) =>
        sum(lines, ({ orderLineId, quantity }) => (idsAreEqual(orderLineId, line.id) ? quantity : 0)),
      );
      bought = Math.max(bought, line.quantity + cancelled);
      returned = Math.max(returned, cancelled, refunded);
    }
    return Math.max(0, bought - returned);
  }

  /** Finds it by the goods that it carries, since a seller may have changed the method. */
  private originalOf(copy: ShippingLine): ShippingLine | undefined {
    const carried = [...this.goods.values()].find((copies) =>
      copies.some(({ line }) => idsAreEqual(line.shippingLineId, copy.id)),
    );
    const { shippingLines } = this.whole;
    return (
      shippingLines.find(({ id }) => idsAreEqual(id, carried?.[0].line.shippingLineId)) ??
      shippingLines.find(({ shippingMethodId }) => shippingMethodId === copy.shippingMethodId)
    );
  }
}

export function settledRefunds(refunds: Refund[]): Refund[] {
  return refunds.filter((refund) => refund.state === "Settled");
}

/** Vendure copies a refund's lines and shipping to each payment that it draws on, so payments are not added up. */
export function refundedOnce(order: Order, measure: (refund: Refund) => number): number {
  return Math.max(0, ...order.payments.map((payment) => sum(settledRefunds(payment.refunds), measure)));
}

/** Vendure does not record which line a seller's is a copy of. Lines of one variant differ in their custom fields. */
function keyedLines(order: Order): [string, OrderLine][] {
  const fieldsOf = (line: OrderLine) => JSON.stringify(line.customFields ?? {});
  const inOrder = [...order.lines].sort((one, other) => fieldsOf(one).localeCompare(fieldsOf(other)));
  const counts = new Map<string, number>();
  return inOrder.map((line) => {
    const product = `${sellerIdOf(line)}:${line.productVariant?.id ?? line.productVariantId}`;
    counts.set(product, (counts.get(product) ?? 0) + 1);
    return [`${product}:${counts.get(product)}`, line];
  });
}
