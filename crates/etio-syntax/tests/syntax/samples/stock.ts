import type { Item } from "./item";

interface Counted { count?: number; reset(): void }
enum State { Open = 1, Shut }

/** What is on the shelves. */
export class Stock<T> extends Ledger implements Counted {
  private readonly counts: Map<string, number> = new Map();

  public take(name: string | null, wanted?: number): number {
    // Nothing to take.
    if (name === null || wanted < 0) return 0;
    let left: number = this.counts.get(name)! as number;
    for (const item of items) left -= item.reserved;
    return left;
  }
}
