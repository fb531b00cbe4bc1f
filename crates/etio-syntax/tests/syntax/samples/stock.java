package shop;

import java.util.*;

/** What is on the shelves. */
public class Stock extends Ledger implements Iterable<Item> {
    private static final int LIMIT = 100;
    private final Map<String, Integer> counts = new HashMap<>();

    Stock(String owner) { super(owner); }

    @Override
    public int take(String name, int wanted) throws IOException {
        // Nothing to take.
        if (name == null || wanted < 0) return 0;
        int left = (int) counts.get(name);
        for (Item item : items) { left -= item.reserved; }
        try (Log log = open()) {
            log.write(left > wanted ? "enough" : "short");
        } catch (IOException | TimeoutException e) {
            throw new StockError(e);
        } finally {
            shelves[0] = null;
        }
        switch (left) {
            case 0: reorder(() -> name); break;
            default: left++;
        }
        return left;
    }
}
