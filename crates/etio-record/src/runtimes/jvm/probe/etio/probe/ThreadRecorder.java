package etio.probe;

import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;

/**
 * Records what one thread ran for one test: the covered lines and the calling context tree.
 *
 * <p>Nodes are indexes into arrays, so that a call allocates nothing. A hash table finds the node
 * for a parent node and a function. Instrumented code uses the public members.
 */
public final class ThreadRecorder {
    /**
     * The number of longs in a table slot: the key, the call count, the node, and the node under
     * which its callees are counted.
     */
    private static final int SLOT_SIZE = 4;

    /** The node of the running method. Each method restores its caller's node when it ends. */
    public int context;

    final Thread thread;
    final Test test;
    /** If this records a class initializer, the recorder to restore afterwards. */
    ThreadRecorder outer;
    private int contextsLeft = Tests.settings.maxContexts;
    /** The number of initial calls that each get their own node and no entry in the table. */
    private final int singleCalls = Tests.settings.singleCalls;
    private long[] table = new long[16 * SLOT_SIZE];
    private int nodes = 1;
    private int[] parents = new int[8];
    private int[] functions = new int[8];
    private boolean[][] hits = new boolean[8][];
    private final Map<Integer, boolean[]> hitsByFunction = new HashMap<>();

    ThreadRecorder(Thread thread, Test test) {
        this.thread = thread;
        this.test = test;
    }

    /** Counts a call. Returns the flags in which the method marks the lines that it runs. */
    public boolean[] enter(int function, int lines) {
        long[] table = this.table;
        int slot = slotOf(context, function, table.length);
        if (table[slot] != key(context, function)) {
            slot = find(context, function, lines);
            table = this.table;
        }
        table[slot + 1]++;
        context = (int) table[slot + 3];
        return hits[context];
    }

    /** Function ids start at 1, so the key 0 marks a free slot. */
    private static long key(int parent, int function) {
        return (long) parent << 32 | function;
    }

    private static int slotOf(int parent, int function, int length) {
        return ((parent * 0x9E3779B9 + function * 0x85EBCA6B) >>> 7) * SLOT_SIZE & length - 1;
    }

    private static int findSlot(long[] table, long key) {
        int slot = slotOf((int) (key >>> 32), (int) key, table.length);
        while (table[slot] != key && table[slot] != 0) {
            slot = slot + SLOT_SIZE & table.length - 1;
        }
        return slot;
    }

    private int find(int parent, int function, int lines) {
        int slot = findSlot(table, key(parent, function));
        if (table[slot] != 0) {
            return slot;
        }
        // Once the tree is full, new calls are counted under the root.
        if (contextsLeft <= 0 && parent != 0) {
            return find(0, function, lines);
        }
        return add(parent, function, lines);
    }

    /**
     * Adds a node. Any call in here may overflow the stack, so the node is only written after the
     * last call, which keeps the tree consistent.
     */
    private synchronized int add(int parent, int function, int lines) {
        if (nodes == hits.length) {
            growNodes();
        }
        if ((nodes - singleCalls) * 4L * SLOT_SIZE > table.length) {
            growTable();
        }
        boolean[] flags = hitsByFunction.get(function);
        if (flags == null) {
            flags = new boolean[lines];
            hitsByFunction.put(function, flags);
        }
        long key = key(parent, function);
        int slot = findSlot(table, key);
        boolean isSingle = nodes <= singleCalls;
        // The callees of a recursive call are counted under the ancestor with the same function.
        int ancestor = isSingle ? 0 : parent;
        while (ancestor != 0 && functions[ancestor] != function) {
            ancestor = parents[ancestor];
        }
        parents[nodes] = parent;
        functions[nodes] = function;
        hits[nodes] = flags;
        table[slot] = isSingle ? 0 : key;
        table[slot + 1] = 0;
        table[slot + 2] = nodes;
        table[slot + 3] = ancestor == 0 ? nodes : ancestor;
        nodes++;
        contextsLeft -= isSingle ? 0 : 1;
        return slot;
    }

    private void growTable() {
        long[] larger = new long[table.length * 4];
        for (int slot = 0; slot < table.length; slot += SLOT_SIZE) {
            if (table[slot] != 0) {
                System.arraycopy(table, slot, larger, findSlot(larger, table[slot]), SLOT_SIZE);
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

    /** Writes a trace as JSON. Lines are given as flag indexes, which etio maps to line numbers. */
    synchronized void write(StringBuilder out) {
        String comma = "";
        out.append("{\"lines\":[");
        for (Map.Entry<Integer, boolean[]> entry : hitsByFunction.entrySet()) {
            boolean[] flags = entry.getValue();
            int function = entry.getKey();
            for (int flag = 0; flag < flags.length; flag++) {
                if (flags[flag]) {
                    out.append(comma).append('[').append(function);
                    out.append(',').append(flag).append(']');
                    comma = ",";
                }
            }
        }
        out.append("],\"calls\":[");
        for (int node = 1; node < nodes; node++) {
            long key = key(parents[node], functions[node]);
            long count = node <= singleCalls ? 1 : table[findSlot(table, key) + 1];
            out.append(node == 1 ? "[" : ",[")
                    .append(parents[node] == 0 ? 0 : node - parents[node]);
            out.append(',').append(functions[node]).append(',').append(count).append(",0]");
        }
        out.append("]}");
    }
}
