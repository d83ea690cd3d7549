import type { Schemas } from "@couponry/sdk";
import { type DeepPartial, VendureEntity } from "@vendure/core";
import { Column, Entity, Index } from "typeorm";

/**
 * What the plug-in knows about an order. These are not custom fields, because Vendure saves whole orders that it read
 * earlier, which would undo what was written in between.
 */
@Entity()
export class CouponryOrder extends VendureEntity {
  constructor(input?: DeepPartial<CouponryOrder>) {
    super(input);
  }

  @Index({ unique: true })
  @Column("varchar")
  orderId!: string;

  @Column("simple-json")
  codes!: string[];

  /** A guest can type anybody's email address, so only an order that was signed in to may use a wallet. */
  @Column({ default: false })
  signedIn!: boolean;

  /** Marks the order's adjustments that came from Couponry. */
  @Column("varchar", { nullable: true })
  adjustmentSource!: string | null;

  /** Null if Couponry did not answer when the order was last priced. */
  @Column("simple-json", { nullable: true })
  quote!: Schemas["Price"] | null;

  @Column("simple-json", { nullable: true })
  hold!: Schemas["Redemption"] | null;

  @Column({ default: false })
  paid!: boolean;

  /** Counts the payments, refunds and cancellations that Couponry has yet to hear of. */
  @Index()
  @Column("int", { default: 0 })
  unreportedChanges!: number;

  /** Counts all of them, so that a report can tell whether another came while it ran. */
  @Column("int", { default: 0 })
  changes!: number;
}
