// Medusa looks for a module's models in this folder.
export * from "@medusajs/promotion/dist/models";
