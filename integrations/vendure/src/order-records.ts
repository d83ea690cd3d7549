import { Injectable } from "@nestjs/common";
import { type ID, type RequestContext, TransactionalConnection } from "@vendure/core";
import { MoreThan, type Repository } from "typeorm";
import { CouponryOrder } from "./couponry-order.entity";

type Fields = Partial<
  Pick<CouponryOrder, "codes" | "signedIn" | "adjustmentSource" | "quote" | "hold" | "unheld" | "amendment" | "paid">
>;

/** Reads and writes the plug-in's table, in the transaction of the request. */
@Injectable()
export class OrderRecords {
  constructor(private readonly connection: TransactionalConnection) {}

  find(ctx: RequestContext, orderId: ID): Promise<CouponryOrder | null> {
    return this.table(ctx).findOneBy({ orderId: String(orderId) });
  }

  async write(ctx: RequestContext, id: ID, fields: Fields): Promise<void> {
    const orderId = String(id);
    const table = this.table(ctx);
    if (!(await table.existsBy({ orderId }))) {
      await table.createQueryBuilder().insert().values({ orderId, codes: [] }).orIgnore().updateEntity(false).execute();
    }
    // TypeORM's type for an update cannot describe free-form JSON.
    await table.update({ orderId }, fields as object);
  }

  async remove(ctx: RequestContext, orderId: ID): Promise<void> {
    await this.table(ctx).delete({ orderId: String(orderId) });
  }

  /** Gives false for an order that was not placed with discounts, since Couponry need not hear of it. */
  async countChange(ctx: RequestContext, orderId: ID): Promise<boolean> {
    const paidOrder = { orderId: String(orderId), paid: true };
    if (!(await this.table(ctx).existsBy(paidOrder))) return false;
    await this.table(ctx).increment(paidOrder, "changes", 1);
    await this.table(ctx).increment(paidOrder, "unreportedChanges", 1);
    return true;
  }

  /** Does nothing if the order has changed since `record` was read. */
  async markReported(ctx: RequestContext, { orderId, changes }: CouponryOrder): Promise<void> {
    await this.table(ctx).update({ orderId, changes }, { unreportedChanges: 0 });
  }

  async unreportedOrderIds(ctx: RequestContext, limit: number): Promise<string[]> {
    const records = await this.table(ctx).find({
      select: { id: true, orderId: true, updatedAt: true },
      where: { unreportedChanges: MoreThan(0) },
      order: { updatedAt: "ASC" },
      take: limit,
    });
    return records.map((record) => record.orderId);
  }

  private table(ctx: RequestContext): Repository<CouponryOrder> {
    return this.connection.getRepository(ctx, CouponryOrder);
  }
}
