import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { Server, until } from "../../testing/server";
import { Medusa } from "./support/medusa";
import { percentOff, startCouponry } from "./support/shop";
import { Shopper } from "./support/shopper";
import { Store } from "./support/store";

const OFFERS = 200;
const LINES = 5;
const PRICE = 20;
const PERCENT_OFF = 10;
const WARM_UP_UPDATES = 30;
const ROUNDS = 10;
const UPDATES_PER_ROUND = 20;
// Linux counts a process's processor time in hundredths of a second.
const MS_PER_TICK = 10;

/** Creates an automatic offer on one product, which Medusa knows by its id and Couponry by its tag. */
type CreateOffer = (product: { id: string; tag: string }, name: string) => Promise<unknown>;

/** One Medusa server, with a cart of which each line has one of the offers. */
class Contestant {
  readonly medusa = new Medusa();
  private readonly store = new Store(this.medusa);
  private readonly shopper = new Shopper(this.store);
  private latenciesMs: number[] = [];
  private processorMs = { medusa: 0, postgres: 0, couponry: 0 };
  private quantity = 1;

  constructor(
    private readonly name: string,
    private readonly percentOff: number,
    private readonly couponry?: Server,
  ) {}

  async prepare(createOffer?: CreateOffer): Promise<void> {
    await this.store.open();
    const products = [];
    for (let line = 0; line < LINES; line++) products.push(await this.store.product([PRICE]));
    for (let offer = 0; offer < OFFERS; offer++) {
      await createOffer?.(products[offer] ?? { id: `prod_${offer}`, tag: `product:${offer}` }, `Offer ${offer}`);
    }
    await this.shopper.fill(products.map(({ variants }) => [variants[0], 1]));
    await until("the offers to apply", async () => (await this.update()) === this.expectedTotal());
    await this.runRound(WARM_UP_UPDATES);
    this.latenciesMs = [];
    this.processorMs = { medusa: 0, postgres: 0, couponry: 0 };
  }

  async runRound(updates: number): Promise<void> {
    const before = await this.processorTimes();
    for (let done = 0; done < updates; done++) {
      const began = performance.now();
      const total = await this.update();
      this.latenciesMs.push(performance.now() - began);
      assert.equal(total, this.expectedTotal());
    }
    const after = await this.processorTimes();
    for (const part of ["medusa", "postgres", "couponry"] as const) {
      for (const [pid, ms] of after[part]) this.processorMs[part] += ms - (before[part].get(pid) ?? 0);
    }
  }

  figures(): [string, Record<string, number>] {
    const sorted = [...this.latenciesMs].sort((one, other) => one - other);
    const rounded = (ms: number) => Number(ms.toFixed(1));
    const each = (ms: number) => rounded(ms / sorted.length);
    const percentile = (share: number) => rounded(sorted[Math.floor(sorted.length * share)]);
    const { medusa, postgres, couponry } = this.processorMs;
    const processor = { "Medusa CPU": each(medusa), "PostgreSQL CPU": each(postgres), "Couponry CPU": each(couponry) };
    return [this.name, { ...processor, "median latency": percentile(0.5), "p95 latency": percentile(0.95) }];
  }

  private async update(): Promise<number> {
    this.quantity = 3 - this.quantity;
    const { total } = await this.shopper.setQuantity(this.shopper.cart.items[0].variant_id, this.quantity);
    return Math.round(total * 100) / 100;
  }

  private expectedTotal(): number {
    const units = this.shopper.cart.items.reduce((sum: number, item: { quantity: number }) => sum + item.quantity, 0);
    return (units * PRICE * (100 - this.percentOff)) / 100;
  }

  private async processorTimes(): Promise<Record<keyof typeof this.processorMs, Map<number, number>>> {
    const backends = await this.medusa.sql("SELECT pid FROM pg_stat_activity WHERE datname = current_database()");
    return {
      medusa: timesOf([this.medusa.pid]),
      postgres: timesOf(backends.map(({ pid }) => pid)),
      // biome-ignore lint/complexity/useLiteralKeys: Only this benchmark needs the server's private process.
      couponry: timesOf([this.couponry?.["process"]?.pid ?? []].flat()),
    };
  }
}

function timesOf(pids: number[]): Map<number, number> {
  return new Map(
    pids.flatMap((pid): [number, number][] => {
      try {
        const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ").slice(11);
        return [[pid, (Number(user) + Number(system)) * MS_PER_TICK]];
      } catch (error) {
        // An idle connection to PostgreSQL may have closed.
        if ((error as NodeJS.ErrnoException).code === "ENOENT") return [];
        throw error;
      }
    }),
  );
}

async function main(): Promise<void> {
  const couponry = new Server();
  const none = new Contestant("Medusa, no offers", 0);
  const own = new Contestant("Medusa's promotions", PERCENT_OFF);
  const ours = new Contestant("Couponry", PERCENT_OFF, couponry);
  const contestants = [none, own, ours];
  try {
    const key = await startCouponry(couponry);
    await ours.medusa.start({ key, engineUrl: couponry.engineUrl });
    await Promise.all([none.medusa.start(), own.medusa.start()]);
    await Promise.all([
      none.prepare(),
      own.prepare(({ id }, code) => {
        const target_rules = [{ attribute: "items.product.id", operator: "in", values: [id] }];
        const method = { type: "percentage", target_type: "items", allocation: "across", value: PERCENT_OFF };
        const promotion = { code, type: "standard", status: "active", is_automatic: true, is_tax_inclusive: true };
        return own.medusa.admin("/promotions", { ...promotion, application_method: { ...method, target_rules } });
      }),
      ours.prepare(({ tag }, name) =>
        couponry.template({
          name,
          shop_id: "corner",
          automatic: true,
          line_tags: { any: [tag] },
          ...percentOff(PERCENT_OFF),
        }),
      ),
    ]);
    // They take turns, so that a slow moment of the machine's falls on all of them.
    for (let round = 0; round < ROUNDS; round++) {
      for (const contestant of contestants) await contestant.runRound(UPDATES_PER_ROUND);
    }
    console.log(
      `Milliseconds for one change of quantity, in a cart of ${LINES} lines among ${OFFERS} automatic offers`,
    );
    console.log(`(${ROUNDS * UPDATES_PER_ROUND} updates each, one at a time, through the store's API):`);
    console.table(Object.fromEntries(contestants.map((contestant) => contestant.figures())));
  } finally {
    await Promise.all([couponry.stop(), ...contestants.map(({ medusa }) => medusa.stop())]);
  }
}

main();
