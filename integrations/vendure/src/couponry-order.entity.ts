import type { Schemas } from "@couponry/sdk";
import { type DeepPartial, VendureEntity } from "@vendure/core";
import { Column, Entity, Index } from "typeorm";
import type { DescribedOrder } from "./cart.service";
import { JsonColumn } from "./json-column";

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
  @JsonColumn()
  quote!: Schemas["Price"] | null;

  @JsonColumn()
  hold!: Schemas["Redemption"] | null;

  /** An order that was paid for before its discounts could be held. */
  @JsonColumn()
  unheld!: DescribedOrder | null;

  /** The latest that Vendure has priced, whether or not Couponry has made it yet. */
  @JsonColumn()
  amendment!: Schemas["AmendmentRequest"] | null;

  /** Whether it was placed with discounts. */
  @Column({ default: false })
  paid!: boolean;

  /** Counts the payments, refunds, cancellations and modifications that Couponry has yet to hear of. */
  @Index()
  @Column("int", { default: 0 })
  unreportedChanges!: number;

  /** Counts all of them, so that a report can tell whether another came while it ran. */
  @Column("int", { default: 0 })
  changes!: number;
}
