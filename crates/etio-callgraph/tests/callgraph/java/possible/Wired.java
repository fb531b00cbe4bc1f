package wired;

import java.beans.EventHandler;

/** The class among the operands is the listener's, and the method is the target's. */
public class Wired {
    public void refresh() {} // reflection
    void unused() {} // dead

    public static void main(String[] words) {
        EventHandler.create(Runnable.class, new Wired(), "refresh").run();
    }
}
