import { type ChildProcess, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Couponry, type Schemas } from "@couponry/sdk";

const PATIENCE_MS = 30_000;

export async function until<T>(what: string, check: () => Promise<T> | T): Promise<NonNullable<T>> {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    const found = await check();
    if (found) return found;
    if (Date.now() > deadline) throw new Error(`Waited ${PATIENCE_MS} ms for ${what}`);
    await sleep(25);
  }
}

export async function all<T>(items: AsyncIterable<T>): Promise<T[]> {
  const collected: T[] = [];
  for await (const item of items) collected.push(item);
  return collected;
}

/** The real server, on free ports and with a database of its own. */
export class Server {
  readonly key = `operator-${randomUUID()}`;
  engineUrl = "http://127.0.0.1:0";
  adminUrl = "http://127.0.0.1:0";
  discoveryUrl = "http://127.0.0.1:0";
  private readonly folder = mkdtempSync(join(tmpdir(), "couponry-test-"));
  private process?: ChildProcess;

  get operator(): Couponry {
    const { key, engineUrl, adminUrl, discoveryUrl } = this;
    return new Couponry({ key, engineUrl, adminUrl, discoveryUrl });
  }

  /** After `kill`, it comes back on the same ports. */
  async start(): Promise<void> {
    const child = spawn(this.binary(), ["serve"], { env: this.settings(), stdio: ["ignore", "pipe", "pipe"] });
    this.process = child;
    let output = "";
    for (const stream of [child.stdout, child.stderr]) {
      stream.on("data", (text) => {
        output += text;
      });
    }
    const [, engineUrl, adminUrl, discoveryUrl] = await until("Couponry to start", () => {
      if (child.exitCode !== null) throw new Error(`Couponry stopped: ${output}`);
      return /^ +engine +(\S+)\n +admin +(\S+)\n +discovery +(\S+)\n/m.exec(output);
    });
    Object.assign(this, { engineUrl, adminUrl, discoveryUrl });
  }

  signal(signal: "SIGSTOP" | "SIGCONT"): void {
    this.process?.kill(signal);
  }

  async kill(): Promise<void> {
    if (this.process?.kill("SIGKILL")) await once(this.process, "exit");
  }

  async stop(): Promise<void> {
    await this.kill();
    rmSync(this.folder, { recursive: true, force: true });
  }

  /** Creates a template of 10% off, unless `terms` say otherwise, with `code` if that is given. */
  async template(terms: Partial<Schemas["TemplateDraft"]> = {}, code?: string): Promise<string> {
    const { id } = await this.operator.post("/admin/v1/templates", {
      body: {
        name: "Offer",
        currency: "EUR",
        discount: { type: "percent_off", basis_points: 1000 },
        stock: null,
        claimable: !terms.automatic,
        ends_at: "2099-01-01T00:00:00Z",
        ...terms,
      },
    });
    if (code) await this.operator.post("/admin/v1/templates/{id}/codes", { params: { path: { id } }, body: { code } });
    return id;
  }

  private binary(): string {
    if (!process.env.COUPONRY_BINARY) throw new Error("Set COUPONRY_BINARY to the path of the couponry program");
    return process.env.COUPONRY_BINARY;
  }

  private settings(): NodeJS.ProcessEnv {
    return {
      COUPONRY_DATA_DIR: this.folder,
      COUPONRY_OPERATOR_KEY: this.key,
      COUPONRY_ENGINE__LISTEN: new URL(this.engineUrl).host,
      COUPONRY_ADMIN__LISTEN: new URL(this.adminUrl).host,
      COUPONRY_DISCOVERY__LISTEN: new URL(this.discoveryUrl).host,
      COUPONRY_OPS__LISTEN: "127.0.0.1:0",
      COUPONRY_WEBHOOKS__ALLOWED_NETWORKS: "127.0.0.0/8",
    };
  }
}
