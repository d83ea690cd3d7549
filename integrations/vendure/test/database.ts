import { randomUUID } from "node:crypto";
import {
  MysqlInitializer,
  PostgresInitializer,
  registerInitializer,
  SqljsInitializer,
  testConfig,
} from "@vendure/testing";
import type { DataSourceOptions } from "typeorm";

/**
 * Chooses a new database on the PostgreSQL or MySQL server in `VENDURE_DATABASE_URL`, or else SQLite in `folder`.
 * Vendure would give every test file the same database, so each gets a name of its own here.
 */
export function newDatabase(folder: string): DataSourceOptions {
  if (!process.env.VENDURE_DATABASE_URL) {
    registerInitializer("sqljs", new SqljsInitializer(folder));
    return testConfig.dbConnectionOptions;
  }
  const { protocol, hostname, port, username, password } = new URL(process.env.VENDURE_DATABASE_URL);
  const type = protocol === "mysql:" ? "mysql" : "postgres";
  const initializer = type === "mysql" ? new MysqlInitializer() : new PostgresInitializer();
  registerInitializer(type, {
    init: (_file, options) => initializer.init(randomUUID(), options as never),
    populate: (populate) => initializer.populate(populate),
    destroy: () => initializer.destroy(),
  });
  return { type, host: hostname, port: Number(port), username, password };
}
