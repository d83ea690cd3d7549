import ipaddr from "ipaddr.js";

const RANGES_OF_PROXIES = ["loopback", "private", "linkLocal", "uniqueLocal"];

/**
 * The identity against which Couponry counts the guesses from an address. An address inside the shop's network is a
 * proxy's, which all guests share, so it has none.
 */
export function identitiesOf(address: string | undefined): string[] {
  if (!address || !ipaddr.isValid(address)) return [];
  const parsed = ipaddr.process(address);
  if (RANGES_OF_PROXIES.includes(parsed.range())) return [];
  // One subscriber has a whole /64 of IPv6.
  return [`address:${parsed.toByteArray().slice(0, 8).join(".")}`];
}
