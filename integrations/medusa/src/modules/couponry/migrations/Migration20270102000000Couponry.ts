import { Migration } from "@medusajs/framework/mikro-orm/migrations";

export class Migration20270102000000Couponry extends Migration {
  override async up(): Promise<void> {
    this.addSql(`
      CREATE TABLE couponry_cart (
        cart_id text PRIMARY KEY,
        account_id text,
        pricing json,
        updated_at timestamptz NOT NULL
      );
      CREATE INDEX couponry_cart_updated_at ON couponry_cart (updated_at);

      CREATE TABLE couponry_order (
        order_id text PRIMARY KEY,
        cart_id text NOT NULL,
        hold json,
        is_confirmed boolean NOT NULL DEFAULT false,
        refusal text,
        line_ids json NOT NULL DEFAULT '{}',
        priced_change json,
        amended_version integer NOT NULL DEFAULT 1,
        changes integer NOT NULL DEFAULT 0,
        due_at timestamptz DEFAULT now()
      );
      CREATE INDEX couponry_order_due_at ON couponry_order (due_at) WHERE due_at IS NOT NULL;

      CREATE TABLE couponry_scan (
        is_only_row boolean PRIMARY KEY DEFAULT true CHECK (is_only_row),
        scanned_until timestamptz NOT NULL
      );
      INSERT INTO couponry_scan (scanned_until) VALUES (now());
    `);
  }

  override async down(): Promise<void> {
    this.addSql("DROP TABLE couponry_cart, couponry_order, couponry_scan;");
  }
}
