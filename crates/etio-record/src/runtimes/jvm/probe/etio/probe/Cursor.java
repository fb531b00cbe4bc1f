package etio.probe;

import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;

/**
 * What one thread ran for one test: the lines, and the tree of calling contexts.
 *
 * <p>Nodes are numbers rather than objects, so that a call costs the garbage collector nothing.
 */
public final class Cursor {
    /** A slot of the table has a key, a count, a node and that node's context. */
    private static final int SLOT = 4;

    /** The context of the method that runs. Each method puts its caller's back as it ends. */
    public int context;

    final Thread thread;
    final Test test;
    /** For a class's initializer, the cursor that it displaced. */
    Cursor outer;
    private int room = Tests.settings.mostContexts;
    /** The first so many calls each get a node of their own, and no entry in the table. */
    private final int singleCalls = Tests.settings.singleCalls;
    private long[] table = new long[16 * SLOT];
    private int nodes = 1;
    private int[] parents = new int[8];
    private int[] functions = new int[8];
    private boolean[][] hits = new boolean[8][];
    private final Map<Integer, boolean[]> hitsByFunction = new HashMap<>();

    Cursor(Thread thread, Test test) {
        this.thread = thread;
        this.test = test;
    }

    /** Counts a call, and gives the flags in which the method marks the lines that it runs. */
    public boolean[] enter(int function, int lines) {
        long[] table = this.table;
        int slot = slotOf(context, function, table.length);
        if (table[slot] != key(context, function)) {
            slot = find(context, function, lines);
            table = this.table;
        }
        table[slot + 1]++;
        return hits[context = (int) table[slot + 3]];
    }

    /** Functions count from 1, so 0 marks a free slot. */
    private static long key(int parent, int function) {
        return (long) parent << 32 | function;
    }

    private static int slotOf(int parent, int function, int length) {
        return ((parent * 0x9E3779B9 + function * 0x85EBCA6B) >>> 7) * SLOT & length - 1;
    }

    private static int probe(long[] table, long key) {
        int slot = slotOf((int) (key >>> 32), (int) key, table.length);
        while (table[slot] != key && table[slot] != 0) {
            slot = slot + SLOT & table.length - 1;
        }
        return slot;
    }

    private int find(int parent, int function, int lines) {
        int slot = probe(table, key(parent, function));
        if (table[slot] != 0) {
            return slot;
        }
        // A full tree still counts calls, without their context.
        return room <= 0 && parent != 0 ? find(0, function, lines) : add(parent, function, lines);
    }

    /** The stack may overflow at any call in here, so the node is entered after the last. */
    private synchronized int add(int parent, int function, int lines) {
        if (nodes == hits.length) {
            growNodes();
        }
        if ((nodes - singleCalls) * 4L * SLOT > table.length) {
            growTable();
        }
        boolean[] own = hitsByFunction.get(function);
        if (own == null) {
            own = new boolean[lines];
            hitsByFunction.put(function, own);
        }
        long key = key(parent, function);
        int slot = probe(table, key);
        boolean isSingle = nodes <= singleCalls;
        // What a recursive call calls in turn counts under the first call.
        int first = isSingle ? 0 : parent;
        while (first != 0 && functions[first] != function) {
            first = parents[first];
        }
        parents[nodes] = parent;
        functions[nodes] = function;
        hits[nodes] = own;
        table[slot] = isSingle ? 0 : key;
        table[slot + 1] = 0;
        table[slot + 2] = nodes;
        table[slot + 3] = first == 0 ? nodes : first;
        nodes++;
        room -= isSingle ? 0 : 1;
        return slot;
    }

    private void growTable() {
        long[] larger = new long[table.length * 4];
        for (int slot = 0; slot < table.length; slot += SLOT) {
            if (table[slot] != 0) {
                System.arraycopy(table, slot, larger, probe(larger, table[slot]), SLOT);
            }
        }
        table = larger;
    }

    private void growNodes() {
        parents = Arrays.copyOf(parents, nodes * 2);
        functions = Arrays.copyOf(functions, nodes * 2);
        hits = Arrays.copyOf(hits, nodes * 2);
    }

    synchronized boolean isEmpty() {
        return nodes == 1;
    }

    /** As a trace, with the number of each line's flag in place of the line. */
    synchronized void write(StringBuilder out) {
        String comma = "";
        out.append("{\"lines\":[");
        for (Map.Entry<Integer, boolean[]> entry : hitsByFunction.entrySet()) {
            boolean[] flags = entry.getValue();
            int function = entry.getKey();
            for (int flag = 0; flag < flags.length; flag++) {
                if (flags[flag]) {
                    out.append(comma).append('[').append(function).append(',').append(flag).append(']');
                    comma = ",";
                }
            }
        }
        out.append("],\"calls\":[");
        for (int node = 1; node < nodes; node++) {
            long key = key(parents[node], functions[node]);
            long count = node <= singleCalls ? 1 : table[probe(table, key) + 1];
            out.append(node == 1 ? "[" : ",[").append(parents[node] == 0 ? 0 : node - parents[node]);
            out.append(',').append(functions[node]).append(',').append(count).append(",0]");
        }
        out.append("]}");
    }
}
