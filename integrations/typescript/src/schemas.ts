import type { components } from "./generated/api";

/** Every body of the APIs by its name, such as `Schemas["Cart"]`. */
export type Schemas = components["schemas"];
