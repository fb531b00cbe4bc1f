import { Ledger as Base } from "./ledger.js";

const label = (item) => item?.name;

/** What is on the shelves. */
export class Stock extends Base {
  counts = { nails: 3 };

  constructor(owner) { super(owner); }

  async take(name, wanted = 1) {
    // Nothing to take.
    if (name === null || wanted < 0) return 0;
    let left = await this.counts[name];
    for (const item of items) left -= item.reserved;
    try {
      log.write(left > wanted ? "enough" : [...parts]);
    } catch (error) {
      throw new StockError(error);
    } finally {
      shelves[0] = undefined;
    }
    switch (left) { case 0: reorder(<Order size={wanted}>now</Order>); break; }
    return left;
  }
}
