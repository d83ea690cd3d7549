/** The most tags that a line or a cart may have. */
export const MOST_TAGS = 100;

/** Whether Couponry takes this text as an id, a SKU or a tag. */
export function isExternalId(text: string): boolean {
  return /^\P{Cc}{1,128}$/u.test(text);
}

/**
 * Sorts tags, and drops repeats and those that Couponry would refuse. No template can name such a tag, so leaving it
 * out changes no price. The same is not true of cutting a list down to `MOST_TAGS`.
 */
export function asTags(tags: Iterable<string>): string[] {
  return [...new Set(tags)].filter(isExternalId).sort();
}
