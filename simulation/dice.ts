/** A number from 0 to 1 that depends on these whole numbers alone. */
export function hash(...parts: number[]): number {
  let state = 0x9e3779b9;
  for (const part of parts) {
    state = Math.imul(state ^ part ^ (state >>> 16), 0x85ebca6b);
    state = Math.imul(state ^ (state >>> 13), 0xc2b2ae35) + 0x27d4eb2f;
  }
  return ((state ^ (state >>> 16)) >>> 0) / 2 ** 32;
}

/** A seeded series of choices. */
export class Dice {
  private rolls = 0;

  /** `leaning` multiplies the weight of each option, by its name. */
  constructor(
    private readonly seed: number[],
    private readonly leaning: (option: string) => number = () => 1,
  ) {}

  roll = (): number => hash(...this.seed, this.rolls++);
  chance = (probability: number): boolean => this.roll() < probability;
  below = (limit: number): number => Math.floor(this.roll() * limit);
  pick = <T>(options: readonly T[]): T => options[this.below(options.length)] as T;

  weighted<Name extends string>(weights: Partial<Record<Name, number>>): Name {
    const entries = (Object.entries(weights) as [Name, number][]).map(
      ([name, weight]) => [name, weight * this.leaning(name)] as const,
    );
    let left = this.roll() * entries.reduce((sum, [, weight]) => sum + weight, 0);
    return (entries.find(([, weight]) => (left -= weight) < 0) as [Name, number])[0];
  }
}
