// From ISO 4217. `Intl` gives the digits that are customary to show, which differ for some currencies.
const CURRENCIES_BY_DIGITS: [number, string][] = [
  [0, "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF"],
  [3, "BHD IQD JOD KWD LYD OMR TND"],
  [4, "CLF UYW"],
];

/** The decimal places of a currency's minor unit in ISO 4217, such as 2 for EUR and 0 for JPY. */
export function minorUnitDigits(currency: string): number {
  return CURRENCIES_BY_DIGITS.find(([, codes]) => codes.split(" ").includes(currency.toUpperCase()))?.[0] ?? 2;
}

export interface ShopUnitsOptions {
  /**
   * The shop keeps whole numbers with this many implied decimal places, so that 7.50 is 750 at a precision of 2.
   * Leave it out if the shop keeps decimals, such as 7.5.
   */
  precision?: number;
  /** Discounts must be multiples of this many minor units, such as 100 for whole forints. The default is 1. */
  step?: number;
}

/** Converts between the amounts that a shop keeps in one currency and Couponry's minor units. */
export class ShopUnits {
  /** The cart's `discount_step`. It is a multiple of `step`, and large enough for the shop to keep every discount. */
  readonly discountStep: number;
  /** The power of ten by which an amount of the shop's is multiplied to give minor units. */
  readonly #exponent: number;

  constructor(currency: string, { precision, step = 1 }: ShopUnitsOptions = {}) {
    if (!Number.isSafeInteger(step) || step < 1) {
      throw new RangeError(`The step of ${currency} must be a whole number of minor units, and at least 1`);
    }
    this.#exponent = minorUnitDigits(currency) - (precision ?? 0);
    const smallestKept = precision === undefined ? 1 : 10 ** Math.max(0, this.#exponent);
    this.discountStep = (step * smallestKept) / greatestCommonDivisor(step, smallestKept);
  }

  /** Rounds down to the step, so that no discount is larger than the price. Use `up` for a `floor_price`. */
  toMinor(amount: number, rounding: "down" | "up" | "nearest" = "down"): number {
    // A double has 15 sound digits. Without this, 19.99 would be 1998.9999999999998 cents.
    const steps = Number((shifted(amount, this.#exponent) / this.discountStep).toPrecision(15));
    return { down: Math.floor, up: Math.ceil, nearest: Math.round }[rounding](steps) * this.discountStep;
  }

  fromMinor(minorUnits: number): number {
    return shifted(minorUnits, -this.#exponent);
  }
}

/** Divides `total` in proportion to `weights`, in multiples of `step`. Spare steps go to the largest remainders. */
export function apportion(total: number, weights: number[], step = 1): number[] {
  const whole = BigInt(weights.reduce((sum, weight) => sum + weight, 0));
  if (whole === 0n) return weights.map(() => 0);
  const steps = Math.floor(total / step);
  const shares = weights.map((weight) => {
    const product = BigInt(steps) * BigInt(weight);
    return { steps: Number(product / whole), remainder: product % whole };
  });
  const spare = steps - shares.reduce((sum, share) => sum + share.steps, 0);
  const byRemainder = [...shares].sort((one, other) => Number(other.remainder - one.remainder));
  for (const share of byRemainder.slice(0, spare)) share.steps++;
  return shares.map((share) => share.steps * step);
}

/** Divides for a negative exponent, since a double cannot hold 0.01 exactly. */
function shifted(amount: number, exponent: number): number {
  return exponent < 0 ? amount / 10 ** -exponent : amount * 10 ** exponent;
}

function greatestCommonDivisor(one: number, other: number): number {
  return other === 0 ? one : greatestCommonDivisor(other, one % other);
}
