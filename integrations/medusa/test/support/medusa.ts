import { type ChildProcess, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Client } from "@medusajs/framework/pg";
import { extractExample } from "../../../testing/readme";

const START_PATIENCE_MS = 180_000;
const REQUEST_PATIENCE_MS = 60_000;
const MIGRATED_DATABASE = "medusa_migrated";
const PROJECT = join(__dirname, "../project");

// biome-ignore lint/suspicious/noExplicitAny: The assertions say what a reply of Medusa's has.
export type Reply = any;

export class Refused extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

/** A real Medusa server, started by its own command, on a free port and with a database of its own. */
export class Medusa {
  output = "";
  private url = "";
  private adminKey = "";
  private process?: ChildProcess;
  private readonly database = `medusa_${randomUUID().slice(0, 8)}`;
  private readonly folder = mkdtempSync(join(tmpdir(), "couponry-medusa-test-"));

  get pid(): number {
    return Number(this.process?.pid);
  }

  /** Without `couponry`, it runs with no plug-in. */
  async start(couponry?: { engineUrl: string; key: string }): Promise<void> {
    extractExample(join(__dirname, "../.."), "example.ts");
    mkdirSync(join(this.folder, "medusa"));
    writeFileSync(join(this.folder, "medusa/config.json"), JSON.stringify({ telemetry: { enabled: false } }));
    await this.createDatabase();
    const port = await freePort();
    this.url = `http://127.0.0.1:${port}`;
    const settings = { COUPONRY_ENGINE_URL: couponry?.engineUrl, COUPONRY_KEY: couponry?.key };
    await this.run(
      ["start", "--host", "127.0.0.1", "--port", String(port)],
      this.database,
      settings,
      /Server is ready/,
    );
    this.adminKey = (await this.control("admin-key")).token;
  }

  async stop(): Promise<void> {
    if (this.process?.kill("SIGKILL")) await once(this.process, "exit");
    await onPostgres(`DROP DATABASE IF EXISTS ${this.database} WITH (FORCE)`);
    rmSync(this.folder, { recursive: true, force: true });
  }

  async call(method: string, path: string, headers: Record<string, string>, body?: object): Promise<Reply> {
    const response = await fetch(this.url + path, {
      method,
      headers: { "Content-Type": "application/json", ...headers },
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(REQUEST_PATIENCE_MS),
    });
    const reply: Reply = await response.json();
    if (response.status >= 500) throw new Error(`${method} ${path} failed: ${this.output.slice(-4000)}`);
    if (!response.ok) throw new Refused(response.status, reply.code, reply.message);
    return reply;
  }

  /** A POST, or a GET if there is no body. */
  admin(path: string, body?: object, method = body ? "POST" : "GET"): Promise<Reply> {
    return this.call(method, `/admin${path}`, { Authorization: `Basic ${this.adminKey}` }, body);
  }

  control(action: string, body: object = {}): Promise<Reply> {
    return this.call("POST", `/test/${action}`, {}, body);
  }

  sql(sql: string, ...bindings: string[]): Promise<Reply[]> {
    return this.control("sql", { sql, bindings });
  }

  /** Migrating is slow, so it is done once for each PostgreSQL. */
  private async createDatabase(): Promise<void> {
    if ((await onPostgres(`SELECT FROM pg_database WHERE datname = '${MIGRATED_DATABASE}'`)) === 0) {
      await onPostgres(`CREATE DATABASE ${this.database}`);
      const settings = { COUPONRY_ENGINE_URL: "unused", COUPONRY_KEY: "unused" };
      await this.run(["db:migrate", "--execute-all-links", "--skip-scripts", "--skip-search"], this.database, settings);
      await onPostgres(`ALTER DATABASE ${this.database} RENAME TO ${MIGRATED_DATABASE}`);
    }
    await onPostgres(`CREATE DATABASE ${this.database} TEMPLATE ${MIGRATED_DATABASE}`);
  }

  /** Waits until the command has printed `ready` or, with no such pattern, has ended well. */
  private run(command: string[], database: string, settings: NodeJS.ProcessEnv, ready?: RegExp): Promise<void> {
    const databaseUrl = Object.assign(new URL(postgresUrl()), { pathname: database });
    // Nothing is inherited, so that no setting of this machine points Medusa at another server.
    const env = {
      ...settings,
      DATABASE_URL: databaseUrl.href,
      NODE_ENV: "production",
      JWT_SECRET: randomUUID(),
      COOKIE_SECRET: randomUUID(),
      MEDUSA_DISABLE_TELEMETRY: "true",
      XDG_CONFIG_HOME: this.folder,
      LOG_LEVEL: "info",
    };
    const program = ["--require", require.resolve("tsx/cjs"), require.resolve("@medusajs/cli/dist/index.js")];
    const child = spawn(process.execPath, [...program, ...command], { cwd: PROJECT, env, stdio: "pipe" });
    this.process = child;
    return new Promise((resolve, reject) => {
      const fail = () => reject(new Error(`medusa ${command[0]} failed or took too long: ${this.output}`));
      setTimeout(fail, START_PATIENCE_MS).unref();
      child.on("exit", (status) => (status === 0 && !ready ? resolve() : fail()));
      for (const stream of [child.stdout, child.stderr]) {
        stream.on("data", (text) => {
          this.output += text;
          if (ready?.test(String(text))) resolve();
        });
      }
    });
  }
}

function postgresUrl(): string {
  if (!process.env.POSTGRES_URL) throw new Error("Set POSTGRES_URL to a PostgreSQL in which to create databases");
  return process.env.POSTGRES_URL;
}

/** Gives the number of rows. */
async function onPostgres(sql: string): Promise<number | null> {
  const client = new Client(postgresUrl());
  await client.connect();
  return (await client.query(sql).finally(() => client.end())).rowCount;
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}
