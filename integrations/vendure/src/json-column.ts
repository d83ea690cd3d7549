import type { EntityMetadataModifier } from "@vendure/core";
import { Column, type DataSourceOptions, type ValueTransformer } from "typeorm";

const asJson: ValueTransformer = {
  to: (value: unknown) => (value == null ? value : JSON.stringify(value)),
  from: (text: string | null) => (text === null ? null : JSON.parse(text)),
};

/** Stores what `simple-json` would, but can be widened by `widenJsonColumns`. */
export function JsonColumn(): PropertyDecorator {
  return Column("text", { nullable: true, transformer: asJson });
}

/** MySQL's `text` holds only 64 kB, and the other databases have no `longtext`. */
export function widenJsonColumns(database: DataSourceOptions["type"]): EntityMetadataModifier {
  return ({ columns }) => {
    for (const { options } of columns) {
      if (options.transformer === asJson) options.type = /mysql|mariadb/.test(database) ? "longtext" : "text";
    }
  };
}
